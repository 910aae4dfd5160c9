"""A GenICam line-scan camera, through harvesters."""
