"""The application: inspection, the daemon and the command line."""
