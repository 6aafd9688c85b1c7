"""What a call computes, as a graph: its promotion, its passes over memory, and the form that a backend takes."""
