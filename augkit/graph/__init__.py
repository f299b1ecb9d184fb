"""The graph: typed, immutable nodes, and the primitives that they apply."""
