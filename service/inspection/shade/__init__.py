"""Colour shade, from the LCV features and their eigenspace."""
