"""Accepting a delivery: the limits that it must keep, and what changed since the last."""
