"""Turns a graph into passes over memory, and each pass into the graph of one loop. Each result can be printed."""
