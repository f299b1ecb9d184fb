"""Compiled code that does for one sample what Python would at a host op, so that the sample need not stop.

A shortcut may give up at any point before it hands over its result: on an array that is large, on a number
that float64 does not hold, and on anything that is an error. Python then serves the sample as ever, so each
op's meaning and its messages stay in one place. `choosing.py` says which instructions get which shortcut.
"""
