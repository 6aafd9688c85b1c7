"""A traced call, as the adapters of other libraries see it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._dtypes import DType
from .._table import Operation
from .._wrapper.error_log import ErrorLog, report_all
from .passes import needed_for
from .program import Program
from .trace import Value


class Step(NamedTuple):
    row: Operation
    is_operator: bool
    #: The loop's, the result's last.
    dtypes: tuple[DType, ...]
    #: The dtypes of the operands that are arrays, and those that are scalars.
    arrays: list[DType]
    scalars: list[Any]


class Frozen:
    """It computes what the body did when it was traced, whatever has changed since, and it can be pickled."""

    def __init__(
        self,
        name: str,
        program: Program,
        state: list[Any],
        are_operands: Sequence[bool],
        errors: ErrorLog,
        reads_dtype: bool,
    ) -> None:
        """`errors` are those of its steps on scalars."""
        self.__name__, self._program, self._errors = name, program, errors + program.trace.constant_errors
        self.reads_dtype = reads_dtype
        positions = [position for position, is_operand in enumerate(are_operands) if is_operand]
        #: For each array among the arguments, its position among them.
        self._arrays = {x: i for x, i in zip(program.trace.values, positions, strict=False) if not x.is_scalar}
        self._state = [None if x in self._arrays else each for x, each in zip(program.trace.values, state, strict=True)]

    def __call__(self, *arguments: Any, out: Any = None, req: str = "write") -> Any:
        state = self._state.copy()
        if all(arguments[position].size for position in self._arrays.values()):  # and not a trial on empty chunks
            report_all(self._errors)
        for value, position in self._arrays.items():
            state[value.index] = arguments[position]
        return self._program.run(state, out, req)

    @property
    def result_count(self) -> int:
        return len(self._program.results)

    @property
    def updates_in_place(self) -> bool:
        return bool(self._program.trace.updates)

    @property
    def is_pointwise(self) -> bool:
        """Whether pieces of the arrays can be computed apart.

        They cannot if it reduces, closes over an array, or has a result that ignores an argument.
        """
        trace = self._program.trace
        if any(x.form == "reduce" and x not in trace.negative_exponents for x in self._program.ends):
            return False
        if any(x.form == "constant" and not x.is_scalar for x in trace.values):
            return False
        return all(self._arrays.keys() <= set(needed_for([x])) for x in filter(None, self._program.results))

    def casts(self) -> list[tuple[DType, DType]]:
        """From and to."""
        return [(x.operands[0].dtype, x.dtype) for x in self._program.trace.values if x.form == "cast"]

    def steps(self) -> Iterator[Step]:
        trace = self._program.trace
        for value in trace.values:
            if value.form == "call":
                arrays = [x.dtype for x in value.operands if not x.is_scalar]
                scalars = [self._state[x.index] for x in value.operands if x.is_scalar]
                yield Step(value.detail[0], value in trace.operators, value.detail[1], arrays, scalars)

    def orders_of_use(self) -> Iterator[list[int]]:
        """For each result, the positions of the arrays as its expression names them, from left to right."""
        for result in filter(None, self._program.results):
            seen: dict[Value, None] = {}
            waiting = [result]
            while waiting:
                if (value := waiting.pop()) not in seen:
                    seen[value] = None
                    waiting += reversed(value.operands)
            yield [self._arrays[value] for value in seen if value in self._arrays]
