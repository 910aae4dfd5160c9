"""The dashboard and the metrics. No page fetches anything from another host."""
