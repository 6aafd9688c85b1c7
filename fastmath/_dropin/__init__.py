"""Speed for programs that were written for NumPy: its namespace under our name, and our loops in its ufuncs."""
