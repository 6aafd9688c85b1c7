"""Writes statements: branches, loops and assignments. The kinds of the variables follow each path."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..._backends.jit.ir import Block
from ..forms import Form
from . import arrays, containers, iteration, numbers, operators
from .boxing import settled
from .containers import Namespace
from .iteration import Items
from .joins import Joint, Outline
from .names import assigned_in
from .values import (
    ANY_INT,
    NONE,
    UNTOUCHED,
    Array,
    Group,
    Number,
    Object,
    PathEnded,
    Unsuitable,
    Value,
    describe,
    is_group,
)
from .writer import Writer

Variables: TypeAlias = dict[str, Value]
State: TypeAlias = tuple[Block, Variables]
#: How many turns an inner loop is taken to have, in judging what is gained.
_USUAL_TURNS = 8


class Exits(NamedTuple):
    """The paths that leave a loop's body early."""

    broken: list[State]
    continued: list[State]


class Frame:
    """The hot code itself, or one call of a helper."""

    def __init__(self, namespace: Namespace, place: Hashable, helper: Object | None = None) -> None:
        self.namespace, self.place, self.helper = namespace, place, helper
        self.variables: Variables = {}
        self.loops: list[Exits] = []
        #: None if a `return` is left to Python.
        self.returns: list[tuple[Block, Value]] | None = []


class Head:
    """The start of a loop's turn, which its entry and each of its turns lead to."""

    def __init__(self, w: Writer, place: Hashable, names: Iterable[str], variables: Variables, first_turn: Any) -> None:
        self._w, self._outlines, self.block = w, w.facts.heads[place], w.new_block()
        for name in names:
            self._outlines.setdefault(name, Outline(is_at_head=True)).take_in(variables.get(name, UNTOUCHED))
        self._joints = {name: Joint(w, self.block, x, w.tag_of) for name, x in self._outlines.items()}
        self.turn = w.phi(self.block, "i64")
        self.come_from(variables, first_turn)
        w.block, self.variables = self.block, variables | {name: x.value for name, x in self._joints.items()}
        # The place that made an object will let go of it when it runs again.
        for joint in self._joints.values():
            for owner in joint.value.owners():
                w.hold(owner)

    def come_from(self, variables: Variables, turn: Any) -> None:
        w, values = self._w, {name: variables.get(name, UNTOUCHED) for name in self._outlines}
        if [name for name, x in values.items() if self._outlines[name].take_in(x)]:
            w.facts.have_changed = True
        for name, x in () if w.facts.have_changed and self.turn.sources else values.items():
            self._joints[name].feed(x, w.block)
        self.turn.sources.append((turn, w.block))
        w.jump(self.block)


class Statements:
    """`Expressions` adds the rest."""

    def __init__(self, w: Writer, frame: Frame) -> None:
        self.w, self.frame = w, frame

    def value(self, form: Form) -> Any:
        raise NotImplementedError

    def set_global(self, name: str, value: Value) -> None:
        raise NotImplementedError

    def item_of(self, owner: Value, key: Value, place: Form) -> Any:
        raise NotImplementedError

    def attribute_of(self, owner: Value, name: str) -> Any:
        raise NotImplementedError

    def run(self, statements: Sequence[Form]) -> Variables:
        for kind, *fields in statements:
            getattr(self, f"_{kind}")(*fields)
        return self.frame.variables

    # Paths

    def path(self, block: Block | None, variables: Variables, write: Callable[[], Any]) -> list[State]:
        self.frame.variables = dict(variables)
        return [(end, self.frame.variables) for end, _ in self.w.attempt(block, write)]

    def join(self, states: Sequence[State]) -> None:
        names = [*{name: None for _, variables in states for name in variables}]
        values = self.w.joined([(block, [each.get(name, UNTOUCHED) for name in names]) for block, each in states])
        self.frame.variables = dict(zip(names, values, strict=True))

    def _if(self, test: Form, body: Sequence[Form], orelse: Sequence[Form]) -> None:
        blocks, variables = self.w.fork(self.truth(test)), self.frame.variables
        first = self.path(blocks[0], variables, lambda: self.run(body))
        self.join([*first, *self.path(blocks[1], variables, lambda: self.run(orelse))])

    def truth(self, form: Form) -> Any:
        """In a test, Python never makes the value of an `and` or an `or`."""
        if form[0] not in ("and", "or"):
            return operators.truth_of(self.w, self.value(form))
        first, rest = self.truth(form[1]), form[2] if len(form) == 3 else (form[0], *form[2:])
        branches = [lambda: Number(bool, [self.truth(rest)]), lambda: Number(bool, [int(form[0] == "or")])]
        return self.w.choose(first, *(branches if form[0] == "and" else branches[::-1])).leaf

    def _opaque(self) -> Any:
        raise Unsuitable("it has a part that only Python can run")

    def _evaluate(self, form: Form) -> None:
        settled(self.w, self.value(form))

    def _return(self, form: Form) -> None:
        if self.frame.returns is None:
            raise Unsuitable("it returns")
        value = settled(self.w, self.value(form))
        self.frame.returns.append((self.w.block, value))
        raise PathEnded

    def returned(self, statements: Sequence[Form]) -> Any:
        """What a function's body returns."""
        ends = self.w.attempt(self.w.block, lambda: self.run(statements))
        return self.w.one_of([*(self.frame.returns or ()), *((block, NONE) for block, _ in ends)])

    # Loops

    def _break(self) -> None:
        self._leave_by("broken")

    def _continue(self) -> None:
        self._leave_by("continued")

    def _leave_by(self, way: str) -> None:
        if not self.frame.loops:
            raise Unsuitable("it leaves the loop around it")
        getattr(self.frame.loops[-1], way).append((self.w.block, self.frame.variables))
        raise PathEnded

    def turn(self, head: Head, target: Form | None, source: Any, body: Sequence[Form]) -> tuple[list[State], Exits]:
        """Writes the test and the body of a loop. `source` is its items, or else its test.

        Gives the state in which the loop ends of itself, if it can. Its exits include the end of its body.
        """
        w, frame, exits = self.w, self.frame, Exits([], [])
        frame.variables = dict(head.variables)
        count = source.count() if target else None
        inside, after = w.fork(w.compare("slt", head.turn.name, count.leaf) if count else self.truth(source))

        def write_body() -> None:
            if target and count:
                self.bind(
                    target, source.item(numbers.whole(head.turn.name, lambda: count.example // 2, (0, ANY_INT[1])))
                )
            self.run(body)

        frame.loops.append(exits)
        ends = self.path(inside, head.variables, write_body)
        frame.loops.pop().continued.extend(ends)
        return [(after, head.variables)] if after else [], exits

    def _loop(self, target: Form | None, source: Any, body: Sequence[Form], orelse: Sequence[Form], place: Any) -> None:
        w, frame = self.w, self.frame
        names = [*assigned_in([("for", target or ("tuple",), None, body, ())]), *self.carried_by(body)]
        head = Head(w, (frame.place, id(place)), names, frame.variables, 0)
        counts, return_count = (w.instruction_count, w.undo_count), len(frame.returns or ())
        w.weight, w.has_loops = w.weight * _USUAL_TURNS, True
        try:
            ends, exits = self.turn(head, target, source, body)
        finally:
            w.weight /= _USUAL_TURNS
        if not (exits.continued or exits.broken or len(frame.returns or ()) > return_count):
            raise Unsuitable(w.reason)
        if exits.continued:
            self.join(exits.continued)
            w.require_short_turn((w.instruction_count - counts[0]) // 32 + 1, w.undo_count > counts[1])
            head.come_from(frame.variables, w.add(head.turn.name, 1))
        self.join([*(x for end in ends for x in self.path(*end, lambda: self.run(orelse))), *exits.broken])

    def carried_by(self, body: Sequence[Form]) -> Sequence[str]:
        """The variables of our own that a loop with this body changes."""
        return ()

    def _while(self, test: Form, body: Sequence[Form], orelse: Sequence[Form]) -> None:
        self._loop(None, test, body, orelse, body)

    def _for(self, target: Form, iterable: Form, body: Sequence[Form], orelse: Sequence[Form]) -> None:
        self._loop(target, iteration.items_of(self.w, self.value(iterable), iterable), body, orelse, body)

    # Assignments

    def _assign(self, targets: Sequence[Form], form: Form) -> None:
        value = self.value(form)
        if len(targets) > 1 or targets[0][0] != "item":
            value = (
                self._for_unpacking(value) if targets[0][0] == "tuple" and len(targets) == 1 else settled(self.w, value)
            )
        for target in targets:
            self.bind(target, value)

    def _for_unpacking(self, value: Any) -> Any:
        return settled(self.w, Group(tuple, value.parts) if is_group(value, list) else value)

    def bind(self, target: Form, value: Any) -> None:
        kind, *fields = target
        if kind == "variable":
            self.frame.variables[fields[0]] = value
            self.w.saves(5)
        elif kind == "global":
            self.set_global(fields[0], value)
        elif kind == "tuple":
            parts = self.w.for_each_kind(value, lambda x: self._unpacked(x, len(fields))).parts
            for each, part in zip(fields, parts, strict=True):
                self.bind(each, part)
        elif kind == "attribute":
            self._set_attribute(self.value(fields[0]), fields[1], value, False)
        else:
            self._set_item(settled(self.w, self.value(fields[0])), self.value(fields[1]), value, fields[0], False)

    def _unpacked(self, value: Any, count: int) -> Group:
        items: Items = iteration.items_of(self.w, value, None)
        self.w.require(self.w.compare("eq", items.count().leaf, count))
        return Group(tuple, [items.item(numbers.whole(i)) for i in range(count)])

    def _set_attribute(self, owners: Value, name: str, value: Value, is_same: bool) -> None:
        def store(owner: Any) -> Value:
            if not containers.has_attributes(owner):
                raise Unsuitable(f"it sets {name} of {describe(owner)}")
            containers.set_attribute(self.w, owner, name, value, is_same)
            return NONE

        self.w.for_each_kind(owners, store)

    def _set_item(self, owners: Value, keys: Value, value: Value, place: Form, is_same: bool) -> None:
        def store(owner: Any, key: Any) -> Value:
            if type(owner) is not Array:
                containers.set_item(self.w, owner, key, settled(self.w, value), place, is_same)
            elif not (is_same and arrays.is_basic(key)):
                arrays.set_item(self.w, owner, key, value)
            return NONE

        if numbers.is_index(keys):
            self.w.for_each_kind(owners, lambda owner: store(owner, keys))
        else:
            self.w.for_all_kinds([owners, settled(self.w, keys) if type(keys) is not Group else keys], store)

    def _update(self, target: Form, name: str, form: Form, is_ours: bool) -> None:
        kind, w = target[0], self.w
        owner = settled(w, self.value(target[1])) if kind in ("attribute", "item") else NONE
        key = settled(w, self.value(target[2])) if kind == "item" else NONE
        if kind in ("variable", "global"):
            old = self.value(target)
        else:
            old = self.item_of(owner, key, target[1]) if kind == "item" else self.attribute_of(owner, target[2])
        new = settled(w, operators.updated(w, name, old, self.value(form), is_ours))
        if kind == "item":
            self._set_item(owner, key, new, target[1], new is old)
        elif kind == "attribute":
            self._set_attribute(owner, target[2], new, new is old)
        elif new is not old or kind == "variable":
            self.bind(target, new)
