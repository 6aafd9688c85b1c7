from collections.abc import Sequence
from typing import Any

from fastmath._core.explanation import Explanation
from fastmath._core.layouts import Shape
from fastmath._executor.conditions import Conditions
from fastmath._executor.executable import Executable
from fastmath._executor.layouts import Layouts
from fastmath._graph.graph import Graph
from fastmath._graph.nodes import Node
from fastmath._passes.outline import Outline

class Computation(Conditions):
    graph: Graph
    results: Sequence[Node | None]
    outline: Outline
    is_tuple: bool
    layouts: Layouts
    def __init__(
        self,
        graph: Graph,
        results: Sequence[Node | None],
        is_tuple: bool,
        has_numpys_layouts: bool = True,
        broadcasts_to_out: bool = True,
        keeps_scans: bool = True,
    ) -> None: ...
    def shapes_for(self, state: list[Any]) -> list[Shape]: ...
    def prepare(self, state: list[Any], out: Any = None, req: str = "write") -> Executable: ...
    def explain(self, state: list[Any], out: Any = None, req: str = "write") -> Explanation: ...
    def run(self, state: list[Any], out: Any = None, req: str = "write") -> Any: ...
