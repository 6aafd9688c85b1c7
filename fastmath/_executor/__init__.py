"""Turns a graph into a plan, for the CPU or a GPU, and runs it: tiling, threads and buffers."""
