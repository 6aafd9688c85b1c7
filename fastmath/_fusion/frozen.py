"""A traced call, as the adapters of other libraries see it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._core.dtypes import DType
from .._core.errors import ErrorLog, report_all
from .._core.tasks import Function, Task
from .._graph.graph import needed_for
from .._graph.nodes import Cast, Constant, Folded, Map, Node
from .._table import OPERATIONS, Operation
from .traced import Traced

#: The ufuncs that stand for ``**`` with these exponents.
_EXPONENTS = {"square": 2, "sqrt": 0.5, "reciprocal": -1}


class Use(NamedTuple):
    """One use of an element-wise function."""

    row: Operation
    is_operator: bool
    #: The loop's, the results' last.
    dtypes: tuple[DType, ...]
    #: The dtypes of the operands that are arrays, and those that are scalars.
    arrays: list[DType]
    scalars: list[Any]


class Frozen(Function):
    """It computes what the body did when it was traced, whatever has changed since, and it can be pickled."""

    def __init__(
        self,
        name: str,
        traced: Traced,
        state: list[Any],
        are_operands: Sequence[bool],
        errors: ErrorLog,
        reads_dtype: bool,
    ) -> None:
        """`errors` are those of its steps on scalars."""
        self.__name__, self._traced, self._errors = name, traced, errors + traced.trace.constant_errors
        self.reads_dtype = reads_dtype
        positions = [position for position, is_operand in enumerate(are_operands) if is_operand]
        #: For each array among the arguments, its position among them.
        self._arrays = {x: i for x, i in zip(traced.trace.nodes, positions, strict=False) if not x.is_scalar}
        self._state = [None if x in self._arrays else each for x, each in zip(traced.trace.nodes, state, strict=True)]

    def _task(self, /, *arguments: Any, out: Any = None, req: str = "write") -> Task[Any]:
        state = self._state.copy()
        for node, position in self._arrays.items():
            state[node.index] = arguments[position]

        def run() -> Any:
            if all(arguments[position].size for position in self._arrays.values()):  # and not a trial on empty chunks
                report_all(self._errors)
            return self._traced.run(state, out, req)

        return Task(run, lambda: self._traced.explain(state, out, req))

    @property
    def result_count(self) -> int:
        return len(self._traced.results)

    @property
    def needs_numpys_rules(self) -> bool:
        """Whether it updates in place, indexes, or asks for a shape."""
        return bool(self._traced.trace.updates) or self._traced.trace.treats_as_numpys

    @property
    def is_pointwise(self) -> bool:
        """Whether pieces of the arrays can be computed apart.

        They cannot if it reduces, indexes, closes over an array, or has a result that ignores an argument.
        """
        trace = self._traced.trace
        if any(isinstance(x, Folded) and x not in trace.negative_exponents for x in trace.nodes):
            return False
        if trace.treats_as_numpys or any(isinstance(x, Constant) and not x.is_scalar for x in trace.nodes):
            return False
        return all(self._arrays.keys() <= set(needed_for([x])) for x in filter(None, self._traced.results))

    def casts(self) -> list[tuple[DType, DType]]:
        """The dtype before and after each cast."""
        return [(x.operands[0].dtype, x.dtype) for x in self._traced.trace.nodes if type(x) is Cast]

    def steps(self) -> Iterator[Use]:
        trace = self._traced.trace
        for node in trace.nodes:
            if isinstance(node, Map):
                arrays = [x.dtype for x in node.operands if not x.is_scalar]
                scalars = [self._state[x.index] for x in node.operands if x.is_scalar]
                row, is_operator, dtypes = node.row, node in trace.operators, node.dtypes
                if is_operator and row.name in _EXPONENTS:
                    row, scalars, dtypes = OPERATIONS["power"], [_EXPONENTS[row.name]], (dtypes[0], *dtypes)
                yield Use(row, is_operator, dtypes, arrays, scalars)

    def orders_of_use(self) -> Iterator[list[int]]:
        """For each result, the positions of the arrays as its expression names them, from left to right."""
        for result in filter(None, self._traced.results):
            seen: dict[Node, None] = {}
            waiting = [result]
            while waiting:
                if (node := waiting.pop()) not in seen:
                    seen[node] = None
                    waiting += reversed(node.operands)
            yield [self._arrays[node] for node in seen if node in self._arrays]
