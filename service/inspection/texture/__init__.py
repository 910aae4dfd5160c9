"""Paint and substrate defects, by LBP/C split and merge."""
