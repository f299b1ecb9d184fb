"""A graph as text that reads like code."""
