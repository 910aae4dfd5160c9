"""The daemon: the hub, and the main loop of each child process."""
