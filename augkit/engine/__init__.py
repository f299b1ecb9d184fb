"""The engine plans a batch from a graph, and has a backend run the plan."""
