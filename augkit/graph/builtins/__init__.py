"""The primitives that the tracer and the planner know by name. The rest stand in `ops`."""
