"""Pages for people, and the metrics. No page fetches anything from another host."""
