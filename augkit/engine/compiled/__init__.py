"""The planner's inner loops, in numba. They run for a whole batch at once, without the GIL."""
