"""A trace that is ready to run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.cache import Cache
from .._core.dtypes import is_numeric
from .._core.explanation import Explanation
from .._core.own_numpy import np
from .._core.protocol import as_tuple
from .._executor.computation import Computation
from .._executor.outs import outputs_from
from .._graph.nodes import Node
from .outputs import store_all
from .recording import Trace


def _has_other_dtypes(out: Any) -> bool:
    return out is not None and any(isinstance(x, np.ndarray) and not is_numeric(x.dtype) for x in as_tuple(out))


class Traced(Computation):
    """Its `out` arrays may have any dtype."""

    def __init__(self, trace: Trace, results: Sequence[Node | None], is_tuple: bool) -> None:
        super().__init__(trace, results, is_tuple)
        self.trace = trace
        #: Its gradients.
        self.backward: Cache[Traced] = Cache(32)

    def run(self, state: list[Any], out: Any = None, req: str = "write") -> Any:
        if not _has_other_dtypes(out):
            return super().run(state, out, req)
        outs = outputs_from(out, len(self.results), req)
        stored = store_all(as_tuple(super().run(state)), outs, req)
        return tuple(stored) if self.is_tuple else stored[0]

    def explain(self, state: list[Any], out: Any = None, req: str = "write") -> Explanation:
        found = super().explain(state) if _has_other_dtypes(out) else super().explain(state, out, req)
        return found._replace(program=found.stages.graph)
