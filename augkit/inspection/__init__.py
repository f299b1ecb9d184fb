"""Runs that show what a pipeline does: previews, checks, and the passes that were fused."""
