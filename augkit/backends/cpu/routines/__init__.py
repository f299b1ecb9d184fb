"""Compiled loops for the ops that Python serves. They take contiguous arrays, and run without the GIL."""
