"""What a call computes, as a graph of nodes, with NumPy's rules for their dtypes, shapes and layouts."""
