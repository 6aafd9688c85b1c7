"""From source to rewritten code. It imports no NumPy, and is not imported while the cache has all the code."""
