"""The executor: programs of loops, run tile by tile on a pool of threads."""
