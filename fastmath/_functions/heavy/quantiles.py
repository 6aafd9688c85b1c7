"""Medians and quantiles. NumPy's own code does all their arithmetic, and only its selection of ranks is ours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from ..._backends import simd
from ..._core.own_numpy import np
from .sharing import for_each, slabs_of
from .sorting import has_distinct_ties, has_negative_zero, is_of_words

#: With fewer elements for each rank, a row is sorted.
_LEAST_FOR_A_RANK, _MOST_RANKS = 400, 16
#: Those with which a call neither writes nor weighs.
_KEYWORDS = frozenset(("q", "axis", "method", "keepdims"))


def _select(rows: Any, ranks: Sequence[int]) -> None:
    """NumPy finds one rank in vectors, but several one element at a time."""
    if ranks:
        rows.partition(rank := ranks[len(ranks) // 2])
        _select(rows[..., :rank], [x for x in ranks if x < rank])
        _select(rows[..., rank + 1 :], [x - rank - 1 for x in ranks if x > rank])


def _partition(slab: Any, ranks: Sequence[int], axis: int) -> None:
    if simd.available()[0] not in ("avx2", "avx512") or has_distinct_ties(slab):  # which has a rank would show
        slab.partition(ranks, axis)
    elif slab.shape[axis] < _LEAST_FOR_A_RANK * len(ranks) or len(ranks) > _MOST_RANKS:
        slab.sort(axis)
    elif slab.strides[axis] == slab.itemsize:
        _select(np.moveaxis(slab, axis, -1), ranks)
    else:
        _select(rows := np.moveaxis(slab, axis, -1).copy(), ranks)
        np.moveaxis(slab, axis, -1)[...] = rows


class _Selecting(np.ndarray):
    """An array whose copies and transposes have our `partition`. What is read from it is plain."""

    def partition(self, kth: Any, axis: Any = -1, **_: Any) -> None:  # type: ignore[override]
        plain, axis = self.view(np.ndarray), normalize_axis_index(axis, self.ndim)
        ranks = sorted({int(k) % self.shape[axis] for k in np.ravel(kth)})
        for_each(lambda key: _partition(plain[key], ranks, axis), slabs_of(plain, axis))

    def __getitem__(self, key: Any) -> Any:
        return self.view(np.ndarray)[key]

    def take(self, *arguments: Any, **named: Any) -> Any:
        return self.view(np.ndarray).take(*arguments, **named)


class _Sorted(_Selecting):
    def partition(self, *arguments: Any, **named: Any) -> None:
        pass


def _named(numpys: Any, arguments: Sequence[Any], named: dict[str, Any]) -> dict[str, Any] | None:
    """All but the array, by name. None if the call is unusual."""
    positional = ("axis",) if numpys.__name__.endswith("median") else ("q", "axis")
    found = dict(zip(positional, arguments, strict=False))
    is_usual = len(arguments) <= len(positional) and _KEYWORDS.issuperset(named) and found.keys().isdisjoint(named)
    is_plain = type(q := (found | named).get("q", 0)) in (int, float, list, tuple, np.ndarray, np.float64, np.float32)
    return found | named if is_usual and is_plain and np.size(q) else None


def of_ranks(numpys: Any, a: Any, /, *arguments: Any, **named: Any) -> Any:
    """`median`, `quantile` or `percentile`."""
    if not (is_of_words(a) and a.size) or (options := _named(numpys, arguments, named)) is None:
        return NotImplemented
    return numpys(a.view(_Selecting), **options)


def of_numbers(numpys: Any, a: Any, /, *arguments: Any, **named: Any) -> Any:
    """Their forms that skip NaN. NumPy takes a row at a time, where we take all that have as many numbers."""
    if not (is_of_words(a) and a.size and a.flags.c_contiguous) or has_negative_zero(a):
        return NotImplemented
    if (options := _named(numpys, arguments, named)) is None or options.pop("keepdims", False) or a.dtype.kind != "f":
        return NotImplemented
    if np.geterr()["under"] != "ignore":  # NumPy reports that for each row
        return NotImplemented
    plain, axis = getattr(np, numpys.__name__.removeprefix("nan")), options.pop("axis", None)
    if axis is None or (a.ndim == 1 and axis in (0, -1)):
        numbers = a[~np.isnan(a)]
        return plain(numbers.view(_Selecting), **options, overwrite_input=True) if numbers.size else NotImplemented
    if type(axis) is not int or np.ndim(options.get("q", 0)) > 1:
        return NotImplemented
    rows = np.moveaxis(a, axis, -1).copy()
    kept, rows = rows.shape[:-1], rows.reshape(-1, rows.shape[-1])
    for_each(lambda key: rows[key].sort(), slabs_of(rows, 1))
    counts = rows.shape[1] - np.count_nonzero(np.isnan(rows), axis=1)
    ends = rows[:, 0], rows[np.arange(len(rows)), counts - 1]
    # NumPy's ways differ where a sum overflows. The dtype of a quantile follows that of the first row.
    if any((abs(x) > np.finfo(a.dtype).max / 4).any() for x in ends) or not counts[0]:
        return NotImplemented
    first = numpys(rows[0], **options)
    result = np.empty((len(rows), *first.shape), first.dtype)
    by_count = np.argsort(counts, kind="stable")
    for group in np.split(by_count, np.flatnonzero(np.diff(counts[by_count])) + 1):
        if count := counts[group[0]]:
            found = plain(rows[group, :count].view(_Sorted), **options, axis=1, overwrite_input=True)
        else:
            found = numpys(np.moveaxis(a, axis, -1)[np.unravel_index(group, kept)], **options, axis=1)  # which warns
        result[group] = found.T
    return np.moveaxis(result.reshape(*kept, *first.shape), range(len(kept), len(kept) + first.ndim), range(first.ndim))
