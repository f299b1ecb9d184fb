"""Draws, branches, sizes and matrices for a whole batch. No pixel moves here."""
