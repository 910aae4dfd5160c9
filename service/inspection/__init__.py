"""From a scan and a recipe to a judgement. No sockets, and no state between parts."""
