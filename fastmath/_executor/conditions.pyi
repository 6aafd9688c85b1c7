from fastmath._graph.graph import Graph

class Conditions:
    def __init__(self, graph: Graph) -> None: ...
