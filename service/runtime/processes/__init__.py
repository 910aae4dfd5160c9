"""The main loop of each child of the hub."""
