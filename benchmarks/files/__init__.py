"""Whole recipes from files, each beside the peer that its users run."""
