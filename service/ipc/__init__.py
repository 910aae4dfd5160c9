"""What passes between processes: the messages, and both ends of each link."""
