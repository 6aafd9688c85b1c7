"""Global names, attributes, and the items of lists, tuples and dicts.

What no store can reach is read once, at the entry.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ..._backends.jit.ir import Operand
from .. import attributes
from ..calls import is_plain
from ..machine.runner import OFFSETS
from ..machine.services import MAY_READ, attribute_access
from ..machine.signatures import INSTANCE
from . import foreign, numbers
from .arrays import position_of
from .boxing import boxed, settled, unboxed
from .values import (
    DICT,
    LIST,
    LONG_TUPLE,
    TEXT,
    Constant,
    Group,
    Object,
    Unsuitable,
    Value,
    are_numbers,
    is_group,
    is_object,
)
from .writer import Writer

#: As a key of `Facts.stored`: a text that is known only when the code runs, and so may be any name.
_ANY_NAME = ("any name",)
#: How many of a container's items are looked at, and of a dict's keys.
_SAMPLE, _MOST_KEYS_CHECKED = 8, 10_000


class Namespace(NamedTuple):
    """The addresses of a function's globals and built-ins, and the two dicts that they are in the example."""

    names: Operand
    built_ins: Operand
    examples: tuple[dict[str, Any], dict[str, Any]]


def _stored_examples(w: Writer, key: Hashable) -> list[Any]:
    w.read_keys.add(key)
    return [x.example for x in w.facts.stored.get(key, {}).values()]


def _note_store(w: Writer, key: Hashable, value: Value) -> None:
    for x in value.options:
        if x.kind not in w.facts.stored[key]:
            w.facts.stored[key][x.kind] = x
            w.facts.have_changed |= key in w.read_keys


def read_by_name(w: Writer, owner: Operand, name: Hashable, examples: Sequence[Any], get: Callable[[], Operand]) -> Any:
    """`get` writes the call that finds the object."""
    stored = _stored_examples(w, name)
    w.saves(10)
    if w.is_invariant(owner) and not stored and not _stored_examples(w, _ANY_NAME):
        return w.once((owner, name, *map(id, examples)), lambda: unboxed(w, get(), examples))
    w.saves(-20)
    return unboxed(w, get(), [*examples, *stored])


def global_named(w: Writer, namespace: Namespace, name: str) -> Any:
    examples = [each[name] for each in namespace.examples if name in each][:1]
    return read_by_name(
        w, namespace.names, name, examples, lambda: w.get("global", *namespace[:2], w.object("literal", name))
    )


def set_global(w: Writer, namespace: Namespace, name: str, value: Value) -> None:
    _note_store(w, name, value)
    w.change("set_global", namespace.names, w.object("literal", name), boxed(w, value))


def has_attributes(x: Value) -> bool:
    return is_object(x, INSTANCE, ("class",))


def attribute(w: Writer, owner: Object, name: str) -> Any:
    x = owner.example
    try:
        is_plain = type(x) is not type(attributes) and not isinstance(x, type) and attribute_access(x, name) & MAY_READ
        found = [object.__getattribute__(x, name) if is_plain else attributes.stored_attribute(x, name)]
    except AttributeError:
        found = []
    if found and found[0] is attributes.UNKNOWN:
        raise Unsuitable(f"reading {name} of a {type(x).__name__} may run any code")
    get = lambda: w.get("attribute", w.new_constant("literal", name), owner.address)  # noqa: E731
    if w.is_invariant(owner.address) and found and hasattr(type(found[0]), "__self__"):  # a new method at each read
        return read_by_name(w, owner.address, name, w.once((owner.address, name), lambda: found), get)
    return read_by_name(w, owner.address, name, found, get)


def member(w: Writer, owner: Object, name: str, way: str) -> Any:
    """A property's "getter", or a "special_method". None if the owner's class has no such function."""
    found = next((vars(each)[name] for each in type(owner.example).__mro__ if name in vars(each)), None)
    if found is None or (type(found) is property) != (way == "getter"):
        return None
    example = found.fget if way == "getter" else found
    return read_by_name(
        w, owner.address, name, [example], lambda: w.get(way, w.new_constant("literal", name), owner.address)
    )


def set_attribute(w: Writer, owner: Object, name: str, value: Value, is_same: bool) -> None:
    """It `is_same` if it is the array that is there already."""
    if not is_same:
        _note_store(w, name, value)
    w.saves(-30)
    w.change("set_attribute", w.new_constant("literal", name), owner.address, boxed(w, value))


def _sample(items: Any) -> list[Any]:
    if type(items) in (list, tuple):
        return [*items[:: len(items) // _SAMPLE + 1], *items[-1:]]
    return [*itertools.islice(items, _SAMPLE)]


def size_of(w: Writer, x: Object) -> Operand:
    return w.load("i64", x.address, OFFSETS["size"])


def item_at(w: Writer, x: Object, position: Operand, place: Hashable) -> Any:
    """Of a list or a long tuple. `place` is its expression, by which its stores are known too."""
    items = w.load("ptr", x.address, OFFSETS["list"]) if x.signature == LIST else w.offset(x.address, OFFSETS["tuple"])
    w.saves(20)
    examples = [*_sample(x.example), *_stored_examples(w, place)]
    return unboxed(w, w.load("ptr", items, w.multiply(position, 8)), examples, is_held=False, varies=True)


def part_at(w: Writer, x: Group, position: Operand) -> Any:
    if type(position) is int:
        return x.parts[position]
    paths = []
    for index, part in enumerate([settled(w, each) for each in x.parts]):
        own, w.block = w.fork(index == len(x.parts) - 1 or w.compare("eq", position, index))  # type: ignore[assignment]
        paths.append((own, part))
    return w.one_of(paths)  # type: ignore[arg-type]


def require_key(key: Value) -> None:
    """Its hash and its comparisons are Python's own."""
    for x in key.options:
        if is_group(x, tuple):
            for part in x.parts:
                require_key(part)
        elif not (type(x) is Constant or are_numbers(x) or is_object(x, TEXT)):
            raise Unsuitable("a key is not a number, a text or a tuple of those")


def _require_keys(x: Object, key: Value) -> None:
    """A look-up compares the key with any other that has its hash."""
    require_key(key)
    if not all(map(is_plain, itertools.islice(x.example, _MOST_KEYS_CHECKED))):
        raise Unsuitable("a dict has a key that may run any code when it is compared")


def entry(w: Writer, x: Object, key: Value, place: Hashable, default: Value | None = None) -> Any:
    _require_keys(x, key)
    defaults = [each.example for each in default.options] if default else []

    def get() -> Operand:
        return w.get("entry", x.address, boxed(w, key), boxed(w, default) if default else "null")

    if type(key) is Constant and not default:
        return read_by_name(
            w, x.address, key.example, [x.example[key.example]] if key.example in x.example else [], get
        )
    return unboxed(w, get(), [*_sample(x.example.values()), *_stored_examples(w, place), *defaults], varies=True)


def has_entry(w: Writer, x: Object, key: Value) -> Operand:
    _require_keys(x, key)
    w.require(w.compare("sge", found := w.runtime("i64", "has_entry", "%run", x.address, boxed(w, key)), 0))
    return w.compare("ne", found, 0)


def item(w: Writer, x: Any, key: Value, place: Hashable) -> Any:
    if is_object(x, DICT):
        return entry(w, x, key, place)
    if is_group(x, tuple, list) and numbers.is_index(key):
        return part_at(w, x, position_of(w, key, len(x.parts)))
    if (
        is_group(x, tuple)
        and is_group(key, slice)
        and all(type(y) is Constant or getattr(y, "known", None) is not None for y in key.parts)
    ):
        return Group(tuple, x.parts[key.example])
    if is_object(x, LIST, LONG_TUPLE) and numbers.is_index(key):
        return item_at(w, x, position_of(w, key, size_of(w, x)), place)
    if is_object(x, TEXT) and numbers.is_index(key):
        position = position_of(w, key, w.runtime("i64", "length", x.address))
        w.saves(20)
        return Object(TEXT, w.get("character", x.address, (position,)), x.example[:1] or " ")
    return foreign.call_named(w, "operator", "getitem", [x, key])


def set_item(w: Writer, x: Value, key: Value, value: Value, place: Hashable, is_same: bool) -> None:
    if type(x) is not Object or not (x.signature == DICT or (x.signature == LIST and numbers.is_index(key))):
        raise Unsuitable(f"it stores an item of a {type(x.example).__name__}")
    keys = [place]
    if x.signature == DICT:
        _require_keys(x, key)
        keys += [each.example if type(each) is Constant else _ANY_NAME for each in key.options if not are_numbers(each)]
    for each in () if is_same else keys:
        _note_store(w, each, value)
    if x.signature == DICT:
        w.change("set_entry", x.address, boxed(w, key), boxed(w, value))
    else:
        w.change("set_item", x.address, (position_of(w, key, size_of(w, x)),), boxed(w, value))


def pop(w: Writer, x: Object, place: Hashable) -> Any:
    """Of a list's last item."""
    position = position_of(w, numbers.whole(-1), size_of(w, x))
    w.hold(w.load("ptr", w.load("ptr", x.address, OFFSETS["list"]), w.multiply(position, 8)))
    value = item_at(w, x, position, place)
    w.change("pop", x.address)
    return value


def append(w: Writer, x: Object, value: Value, place: Hashable) -> None:
    _note_store(w, place, value)
    w.saves(10)
    w.change("append", x.address, boxed(w, value))
