"""Size, edges, corners and nail holes."""
