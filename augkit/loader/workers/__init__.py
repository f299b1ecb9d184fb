"""Batches made in other processes, for sources and operators that hold the GIL."""
