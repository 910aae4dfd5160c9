"""Finding the part in a scan: what every check starts from."""
