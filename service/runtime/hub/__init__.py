"""The hub: one loop that follows the belt and releases verdicts. It does nothing slow, and never reads pixels."""
