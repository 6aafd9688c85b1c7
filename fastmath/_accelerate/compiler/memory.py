"""Arrays in memory: making them, reading and writing one element, and describing them to the runtime."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..._backends.jit.elements import Lanes
from ..._backends.jit.ir import Operand
from ..._core.dtypes import DType, part_of
from ..machine.runner import OFFSETS
from .values import Array, Number, Unsuitable
from .writer import Writer

#: As strided.hpp has it.
MOST_AXES = 6
#: In elements. On more, the threads of a fused region gain more than machine code does.
MOST_ELEMENTS = 100_000


class Place(NamedTuple):
    """Some elements, which need not be an array's."""

    dtype: DType
    data: Operand
    shape: Sequence[Operand]
    strides: Sequence[Operand]
    is_packed: bool
    #: If they are read as a roll: how far along each axis, from 0 to less than its length.
    shifts: Sequence[Operand] = ()


def place_of(x: Array) -> Place:
    return Place(x.dtype, x.data, x.shape, x.strides, x.is_packed)


def size_of(w: Writer, shape: Sequence[Operand]) -> Operand:
    return functools.reduce(w.multiply, shape) if shape else 1


def packed(w: Writer, dtype: DType, data: Operand, shape: Sequence[Operand]) -> Place:
    strides: list[Operand] = [dtype.itemsize]
    for length in shape[:0:-1]:
        strides.insert(0, w.multiply(strides[0], length))
    return Place(dtype, data, shape, strides, True)


def require_small(w: Writer, shape: Sequence[Operand], most: int = MOST_ELEMENTS) -> Operand:
    """Gives the size. No length is negative."""
    size: Operand = 1
    for length in shape:
        size = w.multiply(size, w.least(length, most + 1))
        w.require(w.compare("sle", size, most), w.overrun)
    return size


def described(w: Writer, *places: Place) -> str:
    """The address of a `Strided` for each."""
    room = w.on_stack(f"[{OFFSETS['strided'] * len(places)} x i8]")
    for position, x in enumerate(places):
        start = OFFSETS["strided"] * position
        w.store("ptr", x.data, room, start)
        counts = enumerate((x.dtype.itemsize, len(x.shape), *x.shape), 1)
        for index, count in (*counts, *enumerate(x.strides, 3 + MOST_AXES)):
            w.store("i64", count, room, start + 8 * index)
    return room


def new_array(w: Writer, dtype: DType, shape: Sequence[Operand], make_example: Callable[[], Any]) -> Array:
    if not 0 < len(shape) <= MOST_AXES:
        raise Unsuitable(f"it makes an array of {len(shape)} axes")
    # NumPy gives an empty array strides of its own, but nothing is read through them.
    made = w.get(
        "new_array", w.undo_top(), (dtype.num,), described(w, Place(dtype, "null", shape, (), True)), slot_count=3
    )
    place = packed(w, dtype, w.load("ptr", made, OFFSETS["data"]), shape)
    w.spend(20)
    return Array(dtype, (made, 0, place.data, 1, 1, 1, 1, *shape, *place.strides), make_example)


def load_number(w: Writer, kind: type, dtype: DType, address: Operand, make_example: Any = None) -> Number:
    part = part_of(dtype)
    offsets = range(0, dtype.itemsize, part.itemsize)
    return Number(kind, [w.singles.load(w.offset(address, x), part).name for x in offsets], make_example)


def store_number(w: Writer, x: Number, address: Operand, is_noted: bool = False) -> None:
    """If it `is_noted`, the store can be undone."""
    part = part_of(x.dtype)
    for position, leaf in enumerate(x.leaves):
        place = w.offset(address, position * part.itemsize)
        if is_noted:
            w.note_old_bytes(place, part.itemsize)
        w.singles.store(Lanes(leaf, part), place)


def spilled(w: Writer, x: Number) -> str:
    store_number(w, x, room := w.on_stack("[16 x i8]"))
    return room
