"""The last pass of a graph, which computes its results: into new arrays, or into the caller's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from .._core.dtypes import DType
from .._core.layouts import Shape, may_overlap
from .._core.own_numpy import np
from .._core.settings import Settings
from .._graph.nodes import Node
from .batches import Writes
from .plans import Plan

#: Results, the dtypes of their `out` arrays, whether they are added to those, and nodes that are dropped.
Group: TypeAlias = tuple[tuple[Node, ...], tuple[DType | None, ...], bool, tuple[Node, ...]]
#: It takes a plan, its inputs and its outputs.
Launcher: TypeAlias = Callable[[Plan, list[Any], list[Any]], None]


class Launch(NamedTuple):
    plan: Plan
    #: The index of each input in a call's state.
    sources: tuple[int, ...]


def outputs_from(out: Any, count: int, req: Any) -> tuple[Any, ...]:
    """One entry for each result."""
    if not isinstance(req, str) or req not in ("write", "add", "null"):
        raise ValueError(f"req must be 'write', 'add' or 'null', not {req!r}")
    outs = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
    if len(outs) != count:
        raise ValueError(f"`out` must be a tuple with one entry for each of the {count} results, not {len(outs)}")
    if req != "write" and all(each is None for each in outs):
        raise ValueError(f"req={req!r} needs an `out` array")
    return outs


def by_shape(nodes: Iterable[Node], shapes: list[Shape]) -> dict[Shape, list[Node]]:
    groups: dict[Shape, list[Node]] = {}
    for node in nodes:
        groups.setdefault(shapes[node.index], []).append(node)
    return groups


def overlap_each_other(outs: Sequence[Any]) -> bool:
    return any(may_overlap(out, other) for i, out in enumerate(outs) for other in outs[:i])


class Stores:
    """For given shapes, `req`, and shapes and dtypes of `out`. Results of one shape are computed in one launch."""

    def __init__(
        self,
        results: Sequence[Node | None],
        with_arrays: Iterable[Node],
        unused: Sequence[Node],
        shapes: list[Shape],
        outs: Sequence[Any],
        req: str,
        launches_for: Callable[[tuple[Group, ...]], list[Launch]],
    ) -> None:
        """Those `with_arrays` have had passes of their own. The `unused` are computed only to warn."""
        in_turn, untaken = overlap_each_other(outs), set(with_arrays)
        #: The position of each result that is an earlier pass's array, and its node.
        self._taken: list[tuple[int, Node]] = []
        positions: dict[Any, list[int]] = {}
        for position, (node, out) in enumerate(zip(results, outs, strict=True)):
            if node is None or (out is None and req == "null"):
                continue
            if out is None and node in untaken:
                self._taken.append((position, node))
                untaken.remove(node)
            else:
                shape, adds = shapes[node.index], req == "add" and out is not None
                key = shape, getattr(out, "shape", shape), adds, in_turn and position
                positions.setdefault(key, []).append(position)

        dropped = by_shape(unused, shapes)
        groups: list[Any] = []
        for (shape, _, adds, _), each in positions.items():
            out_dtypes = tuple([None if outs[i] is None else outs[i].dtype for i in each])
            groups.append((tuple([results[i] for i in each]), out_dtypes, adds, tuple(dropped.pop(shape, ()))))
        groups[:0] = [((first,), (None,), False, tuple(others)) for first, *others in reversed(dropped.values())]
        self.launches = launches_for(tuple(groups))
        #: The shape of each launch.
        self.shapes = [*reversed(dropped), *(key[1] for key in positions)]
        self._positions = [*[None] * len(dropped), *positions.values()]
        #: Whether there are several launches, and some write the caller's arrays.
        self.writes_in_turn = len(groups) > 1 and any(out is not None for out in outs)
        #: Whether the earlier passes must be finished first, because not every launch goes to the launcher.
        self.runs_apart = self.writes_in_turn or bool(dropped)

    def as_steps(self, first: int) -> tuple[list[Any], tuple[int, ...]] | None:
        """With no `out`: a Shortcut's steps, whose outputs have places from `first` on, and each result's place."""
        if None in self._positions:
            return None
        places = {position: node.index for position, node in self._taken}
        steps = []
        for launch, positions in zip(self.launches, filter(None, self._positions), strict=True):
            places |= {position: first + position for position in positions}
            steps.append((*launch, tuple([first + position for position in positions])))
        return steps, tuple([place for _, place in sorted(places.items())])

    def run(self, state: list[Any], outs: Sequence[Any], req: str, launch: Launcher, settings: Settings) -> list[Any]:
        results: list[Any] = [None] * len(outs)
        for position, node in self._taken:
            results[position] = state[node.index]
        work = [
            (plan, [state[i] for i in sources], [outs[i] for i in positions] if positions else [_nowhere(plan, shape)])
            for (plan, sources), positions, shape in zip(self.launches, self._positions, self.shapes, strict=True)
        ]
        if self.writes_in_turn or req == "null":
            for plan, inputs, targets in work:
                plan.check(inputs, targets)
        if self.writes_in_turn and req != "null":
            shared = {id(x): x for _, inputs, _ in work for x in inputs}.values()
            copies = {id(x): x.copy("K") for x in shared if any(may_overlap(x, out) for out in outs)}
            work = [(plan, [copies.get(id(x), x) for x in inputs], targets) for plan, inputs, targets in work]
        writes = Writes(settings) if self.writes_in_turn else None
        for (plan, inputs, targets), positions in zip(work, self._positions, strict=True):
            if req != "null" and positions is None:
                plan.fill(inputs, targets, settings)
            elif req != "null":
                (writes.launch if writes else launch)(plan, inputs, targets)
            for position, target in zip(positions or (), targets, strict=False):
                results[position] = target
        if writes:
            writes.flush()
        return [_as_result(result) if out is None else result for result, out in zip(results, outs, strict=True)]


def _as_result(x: Any) -> Any:
    """A step in Python may have given a Python number."""
    if type(x) is np.ndarray:
        return x if x.ndim else x[()]
    return np.asarray(x)[()] if type(x) in (bool, int, float, complex) else x


def _nowhere(plan: Plan, shape: Shape) -> Any:
    element = np.empty(1, plan.output_dtypes[0])
    return np.ndarray(shape, element.dtype, element, strides=(0,) * len(shape))
