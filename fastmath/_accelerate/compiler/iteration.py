"""What a `for` goes over. Each gives its items by their number, so that a loop can be entered at any turn."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from ..._backends.jit.ir import Operand
from . import arrays, containers, numbers
from .boxing import settled
from .values import (
    ANY_INT,
    LIST,
    LONG_TUPLE,
    TEXT,
    Array,
    Group,
    Number,
    Unsuitable,
    Value,
    describe,
    is_group,
    is_object,
)
from .writer import Writer

#: No bound of a range is larger, so that no arithmetic on them overflows. sources.pyx has it too.
_LIMIT = 1 << 61


class Items(Value):
    """`count` is asked at every turn, since a list may grow. `item` takes an `int`, whose example counts too."""

    def __init__(self, count: Callable[[], Number], item: Callable[[Number], Value], is_fixed: bool = True) -> None:
        self.count, self.item, self.is_fixed = count, item, is_fixed

    def make_example(self) -> Any:
        raise Unsuitable("it passes an iterator to a function")


def of_range(w: Writer, start: Any, step: Any, count: Number, bounds: tuple[int, int]) -> Items:
    first, size = numbers.as_index(w, start), numbers.as_index(w, step)

    def item(turn: Number) -> Number:
        leaf = w.add(first, w.multiply(turn.leaf, size))
        return numbers.whole(leaf, lambda: int(start.example + turn.example * step.example), bounds)

    return Items(lambda: count, item)


def _require_moderate(w: Writer, x: Value) -> None:
    low, high = numbers.bounds_of(x)
    if low < -_LIMIT or high > _LIMIT:
        w.require(w.compare("ule", w.add(numbers.as_index(w, x), _LIMIT), 2 * _LIMIT))


def _bounds_of_range(x: Value) -> tuple[int, int]:
    start, stop, step = map(numbers.bounds_of, x.parts)
    low, high = (start[0], stop[1] - 1) if step[0] > 0 else (stop[0] + 1, start[1]) if step[1] < 0 else ANY_INT
    return max(low, -_LIMIT), min(high, _LIMIT)


def _count_of_range(w: Writer, x: Value) -> Number:
    start, stop, step = (numbers.as_index(w, each) for each in x.parts)
    for part in x.parts:
        _require_moderate(w, part)
    w.require(w.compare("ne", step, 0))
    is_down = w.compare("slt", step, 0)
    span = w.greatest(w.multiply(w.subtract(stop, start), sign := w.select(is_down, -1, 1)), 0)
    if (size := w.multiply(step, sign)) != 1:
        span = w.value(f"udiv i64 {w.add(span, w.subtract(size, 1))}, {size}")
    return numbers.whole(span, lambda: len(x.example), (0, 2 * _LIMIT))


def length_of(w: Writer, x: Any) -> Number | None:
    if type(x) is Array:
        return arrays.length_of(x, 0)
    if is_object(x, LIST, LONG_TUPLE):
        return numbers.length(containers.size_of(w, x), lambda: len(x.example))
    return (
        numbers.whole(len(x.parts))
        if is_group(x, tuple, list)
        else _count_of_range(w, x)
        if is_group(x, range)
        else None
    )


def items_of(w: Writer, x: Any, place: Hashable) -> Items:
    """`place` is the expression, as `containers.item_at` takes it."""
    if type(x) is Items:
        return x
    x = Group(tuple, [settled(w, each) for each in x.parts]) if is_group(x, list) else settled(w, x)
    if is_group(x, range):
        return of_range(w, x.parts[0], x.parts[2], _count_of_range(w, x), _bounds_of_range(x))
    if type(x) is Array:
        return Items(lambda: arrays.length_of(x, 0), lambda turn: arrays.item(w, x, turn))
    if is_group(x, tuple):
        return Items(lambda: numbers.whole(len(x.parts)), lambda turn: containers.part_at(w, x, turn.leaf))
    if is_object(x, LIST, LONG_TUPLE):
        count: Any = functools.partial(length_of, w, x)
        return Items(count, lambda turn: containers.item_at(w, x, turn.leaf, place), x.signature != LIST)
    if is_object(x, TEXT):
        length = numbers.length(w.runtime("i64", "length", x.address), lambda: len(x.example))
        return Items(lambda: length, lambda turn: containers.item(w, x, turn, place))
    raise Unsuitable(f"it goes over {describe(x)}")


def enumerated(w: Writer, items: Items, first: Value) -> Items:
    _require_moderate(w, first)
    counts = of_range(
        w, first, numbers.whole(1), items.count(), (max(numbers.bounds_of(first)[0], -_LIMIT), 2 * _LIMIT)
    )
    return Items(items.count, lambda turn: Group(tuple, [counts.item(turn), items.item(turn)]), items.is_fixed)


def zipped(w: Writer, several: Sequence[Items]) -> Items:
    def count() -> Number:
        counts = [x.count() for x in several]
        return numbers.whole(
            functools.reduce(w.least, [x.leaf for x in counts]), lambda: min(x.example for x in counts)
        )

    return Items(count, lambda turn: Group(tuple, [x.item(turn) for x in several]), all(x.is_fixed for x in several))


def moved(w: Writer, items: Items, first: Number, step: int) -> Items:
    """Those from this position on, with a step of 1 or -1."""

    def count() -> Number:
        length = items.count()
        if step > 0:
            return numbers.whole(w.subtract(length.leaf, first.leaf), lambda: length.example - first.example)
        w.require(w.compare("slt", first.leaf, length.leaf))  # which a list that has shrunk fails
        return numbers.whole(w.add(first.leaf, 1), lambda: first.example + 1)

    def item(turn: Number) -> Value:
        position = w.add(first.leaf, w.multiply(turn.leaf, step))
        return items.item(numbers.length(position, lambda: first.example + turn.example * step))

    return Items(count, item, items.is_fixed)


def backwards(w: Writer, items: Items) -> Items:
    length = items.count()
    return moved(w, items, numbers.whole(w.subtract(length.leaf, 1), lambda: length.example - 1), -1)


def crossed(w: Writer, several: Sequence[Items]) -> Items:
    """As `itertools.product`."""
    if not all(x.is_fixed for x in several):
        raise Unsuitable("it takes the product of a list")
    counts, total = [x.count() for x in several], numbers.whole(1)
    for count in counts:
        total = numbers.operate(w, "mul", [total, count])

    def item(turn: Number) -> Value:
        parts: list[Value] = []
        rest: Operand = turn.leaf
        for items, count in zip(several[::-1], counts[::-1], strict=True):
            position, rest = (w.value(f"{name} i64 {rest}, {count.leaf}") for name in ("urem", "udiv"))
            parts.insert(0, items.item(numbers.length(position, lambda count=count: count.example // 2)))
        return Group(tuple, parts)

    return Items(lambda: total, item)


def of_source(w: Writer, shape: Any, parts: Iterator[Any]) -> Items:
    """Those of a loop that is running, as `machine/sources.pyx` describes them."""
    if shape[0] == "zip":
        return zipped(w, [of_source(w, each, parts) for each in shape[1:]])
    first = next(parts)
    if shape[0] == "enumerate":
        return enumerated(w, of_source(w, shape[1], parts), first)
    if shape == "one":
        return Items(lambda: numbers.whole(1), lambda turn: first)
    if shape == "range":
        step, least = next(parts), -_LIMIT
        if step.example == 1 and first.example >= 0:  # as nearly all are
            least = int(first.example == 1)
            w.require(w.both(w.compare("eq", step.leaf, 1), w.compare("sge", first.leaf, least)))
            step = numbers.whole(1)
        return of_range(w, first, step, next(parts), (least, _LIMIT))
    return moved(w, items_of(w, first, None), next(parts), 1 if shape == "items" else -1)
