"""What a reduction or a scan is asked to do."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, TypeAlias

from .._core.dtypes import BOOL, DType
from .._core.errors import errstate, warn
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._table import Fold
from . import promotion

#: Changes to the error state in force, as `np.errstate` takes them.
ErrorState: TypeAlias = tuple[tuple[str, str], ...]


class Folding(NamedTuple):
    """A fold's row, and the arguments of one call of it."""

    row: Fold
    #: None for all.
    axis: tuple[int, ...] | None = None
    keepdims: bool = False
    error_state: ErrorState = ()
    #: Each result of no terms. With None, NumPy gives its own, with its warning or error.
    if_empty: Any = None
    #: These four are as folds/options.hpp has them.
    initial: float = 0.0
    ddof: float = 0.0
    to_odd: bool = False
    about_zero: bool = False
    #: Whether the sum of negative zeros is one.
    keeps_negative_zero: bool = False
    #: Whether its terms and results are bools, which it folds as the numbers 0 and 1.
    is_of_bools: bool = False
    #: Whether a scan starts from the last term.
    is_reversed: bool = False
    #: Whether no gradient passes through it.
    is_constant: bool = False
    #: Whether a result may have too few terms without a word.
    is_quiet: bool = False
    #: As a `Report` has it.
    line: int = 0

    def options(self, scans: bool) -> dict[str, Any]:
        """The kernel's FoldOptions. The driver counts the terms."""
        return {
            "initial": self.initial or (-0.0 if self.keeps_negative_zero else 0.0),
            "ddof": self.ddof,
            "to_odd": self.to_odd,
            "about_zero": self.about_zero,
            "is_strict": scans,
            "term_count": 0,
        }

    def results(self, term: DType) -> tuple[DType, ...]:
        return (BOOL,) * len(self.row.result_codes) if self.is_of_bools else promotion.results_of(self.row, term)

    def report_too_few(self) -> None:
        if self.row.result_codes == "q":
            raise ValueError(self.row.too_few)
        if not self.is_quiet:
            warn(self.row.too_few, self.line)

    def axes(self, shape: Shape) -> tuple[int, ...]:
        return tuple(range(len(shape))) if self.axis is None else self.axis

    def kept_shape(self, shape: Shape) -> Shape:
        axes = self.axes(shape)
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))

    def result_shape(self, shape: Shape) -> Shape:
        axes = self.axes(shape)
        return self.kept_shape(shape) if self.keepdims else tuple(n for axis, n in enumerate(shape) if axis not in axes)

    def term_count(self, shape: Shape) -> int:
        return math.prod(shape[axis] for axis in self.axes(shape))

    def of_nothing(self, shape: Shape, term: DType, result: DType) -> Any:
        """Each result of reducing an empty array."""
        if self.if_empty is not None:
            return np.full(self.result_shape(shape), self.if_empty, result)
        axis = self.axis[0] if self.axis and len(self.axis) == 1 else self.axis
        with errstate(**dict(self.error_state)):
            name = self.row.promotes_like or self.row.name
            numpys = getattr(np.ndarray if hasattr(np.ndarray, name) else np, name)
            return np.asarray(numpys(np.empty(shape, term), axis, keepdims=self.keepdims), result)
