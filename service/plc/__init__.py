"""Adapters that format the line's state and its verdicts for a PLC."""
