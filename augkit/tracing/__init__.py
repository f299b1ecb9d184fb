"""Tracing turns steps, written with plain Python control flow, into a graph."""
