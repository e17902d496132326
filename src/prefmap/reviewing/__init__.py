"""Several people deciding one run's rows at once."""
