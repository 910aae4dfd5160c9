"""Simulated tiles and slates, drawn from a seed."""
