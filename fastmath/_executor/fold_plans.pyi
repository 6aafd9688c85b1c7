from collections.abc import Sequence
from typing import Any

from fastmath._backends import FoldLoops
from fastmath._core.explanation import Explanation
from fastmath._core.settings import Settings
from fastmath._executor.fastmath_core import Program
from fastmath._executor.plans import CpuPlan
from fastmath._graph.loop_graph import LoopGraph

class FoldPlan(CpuPlan):
    def __init__(
        self,
        graph: LoopGraph,
        explanation: Explanation,
        program: Program,
        reports: list[tuple[str, Any, Sequence[int]]] | None,
        loops: FoldLoops,
        terms: Sequence[int],
    ) -> None: ...
    def exact_states(self, inputs: list[Any], settings: Settings) -> Any: ...
    def finish_exactly(self, states: Any) -> Any: ...
    def table_shape(self, slots: int, term_count: int) -> tuple[int, int]: ...
    def tally(self, inputs: list[Any], parameters: Any, table: Any, settings: Settings) -> None: ...
