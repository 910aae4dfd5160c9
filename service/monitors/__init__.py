"""What depends on earlier parts: drift, streaks, focus, the yield and the alarms."""
