"""The shift report, the teaching report, and the charts and templates that the dashboard shares with them."""
