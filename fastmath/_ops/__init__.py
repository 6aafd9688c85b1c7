"""The registry of operations, and how each builds the nodes of a graph."""
