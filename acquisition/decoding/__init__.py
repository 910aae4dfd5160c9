"""From an image file to a scan. Each reader raises `Unusable` for a file that it can decode and will not guess at."""
