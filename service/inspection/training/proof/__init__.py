"""Proving a recipe: plain faults are put into good parts, and `inspect` must find them."""
