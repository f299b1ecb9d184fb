"""What the jobs of a sweep store, and the ranking that is made of it."""
