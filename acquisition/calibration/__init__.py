"""What is measured once for a rig: its flat field, its scale and its lens."""
