from collections.abc import Sequence
from typing import Any

from fastmath._core.dtypes import DType
from fastmath._core.explanation import Explanation
from fastmath._core.settings import Settings
from fastmath._executor.exponents import Check
from fastmath._executor.fastmath_core import Program
from fastmath._executor.lowering import Lowering
from fastmath._graph.loop_graph import LoopGraph

class Plan:
    input_dtypes: tuple[DType, ...]
    output_dtypes: tuple[DType, ...]
    graph: LoopGraph
    explanation: Explanation
    check_values: Check | None
    def __init__(self, graph: LoopGraph, explanation: Explanation, check_values: Check | None = None) -> None: ...
    def launch(
        self, inputs: list[Any], outputs: list[Any], settings: Settings, where: Any = True, order: int = ...
    ) -> None: ...
    def fill(self, inputs: list[Any], outputs: list[Any], settings: Settings) -> None: ...
    def check(self, inputs: list[Any], outputs: list[Any], where: Any = True) -> int: ...
    def explain(self, count: int, settings: Settings) -> Explanation: ...

class CpuPlan(Plan):
    program: Program
    def __init__(
        self,
        graph: LoopGraph,
        explanation: Explanation,
        program: Program,
        name: str,
        reports: list[tuple[str, Any, int, Sequence[int]]] | None = None,
        check_values: Check | None = None,
    ) -> None: ...
    def may_compile(self, lowering: Lowering, step_count: int) -> None: ...

class MapPlan(CpuPlan): ...
