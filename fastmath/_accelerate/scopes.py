"""What can be known of a function's variables: which are its own, and which may be read after each statement."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from .names import Names

_NESTED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.GeneratorExp)
_SUSPENDING = (ast.Yield, ast.YieldFrom, ast.Await)
Live: TypeAlias = frozenset[str]


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Every name that any of these nodes binds."""
    found: set[str | None] = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            found.add(None if isinstance(node.ctx, ast.Load) else node.id)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            found.add(node.arg)
        else:
            found.add(getattr(node, "name", None) or getattr(node, "rest", None))
    return {name for name in found if isinstance(name, str)}


def read_names(node: ast.AST) -> set[str]:
    return {x.id for x in ast.walk(node) if isinstance(x, ast.Name) and not isinstance(x.ctx, ast.Store)}


def assigned_names(statement: ast.stmt) -> set[str]:
    """Those that are sure to be bound once it has run to its end."""
    targets: Sequence[ast.expr | None] = ()
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AugAssign) or (isinstance(statement, ast.AnnAssign) and statement.value):
        targets = [statement.target]
    elif isinstance(statement, ast.If):
        return set.intersection(*(set().union(*map(assigned_names, x)) for x in (statement.body, statement.orelse)))
    return set().union(*map(target_names, targets))


def target_names(target: ast.expr | None) -> set[str]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return set().union(*map(target_names, target.elts))
    return {target.id} if isinstance(target, ast.Name) else set()


class Scope:
    """Of a function that is written with `def`."""

    def __init__(self, function: ast.FunctionDef | ast.AsyncFunctionDef, names: Names) -> None:
        nodes = [x for statement in function.body for x in ast.walk(statement)]
        self._names, self._function = names, function
        self.parameters = bound_names(ast.walk(function.args))
        self.variables = frozenset(self.parameters | bound_names(nodes))
        #: Those that may lose their values at any time.
        self.unbindable = {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Del)}
        self.unbindable |= {x.name for x in nodes if isinstance(x, ast.ExceptHandler) and x.name}
        shared = [x.names for x in nodes if isinstance(x, (ast.Global, ast.Nonlocal))]
        #: Those that other code can read at any time, by other ways than a closure.
        self.declared = frozenset().union(*shared)
        self._shared = self.declared.union(*(read_names(x) for x in nodes if isinstance(x, _NESTED)))
        self._live_after: dict[ast.stmt, Live] = {}
        counters = [x.target for x in nodes if isinstance(x, ast.For) and _is_range(x.iter, names)]
        #: Those that only ever count.
        self.numbers = bound_names(counters) - self.parameters - bound_names(x for x in nodes if x not in counters)

    def live_after(self, statement: ast.stmt) -> Live:
        """The variables whose values may still be read: by name, or through the frame."""
        if not self._live_after:
            self._block(self._function.body, frozenset(), frozenset(), self._shared)
        return self._live_after[statement]

    def _reads(self, *nodes: ast.AST) -> Live:
        for x in (x for node in nodes for x in ast.walk(node)):
            if isinstance(x, _SUSPENDING) or (isinstance(x, ast.Call) and self._names.may_read_frame(x.func)):
                return self.variables
        return frozenset().union(*map(read_names, nodes))

    def _block(self, block: Sequence[ast.stmt], live: Live, at_jump: Live, always: Live) -> Live:
        """Those that are live before it. `at_jump` are live where `break` and `continue` lead."""
        for statement in reversed(block):
            self._live_after[statement] = live | always
            live = self._before(statement, live, at_jump, always)
        return live

    def _before(self, node: ast.stmt, live: Live, at_jump: Live, always: Live) -> Live:
        if isinstance(node, ast.If):
            branches = (self._block(block, live, at_jump, always) for block in (node.body, node.orelse))
            return self._reads(node.test).union(*branches)
        if isinstance(node, (ast.For, ast.While)):
            head = self._reads(node.test) if isinstance(node, ast.While) else self._reads(node.iter, node.target)
            live = live | head | self._block(node.orelse, live, at_jump, always)
            live |= self._block(node.body, frozenset(), frozenset(), always)
            return live | self._block(node.body, live, live, always)
        if isinstance(node, ast.With):
            # It may swallow an exception, and what leaves it may read the frame.
            caught = live | self._reads(*node.items)
            return caught | self._block(node.body, live, at_jump, always | caught)
        if blocks := [x for x in blocks_of(node) if not isinstance(node, _NESTED)]:
            for block in blocks:
                self._block(block, self.variables, self.variables, self.variables)
            return self.variables
        if isinstance(node, (ast.Break, ast.Continue)):
            return at_jump
        if isinstance(node, (ast.Return, ast.Raise)):
            return self._reads(node)
        return (
            (live if isinstance(node, ast.AugAssign) else live - assigned_names(node))
            | self._reads(node)
            | (target_names(node.target) if isinstance(node, ast.AugAssign) else set())
        )


def blocks_of(node: ast.stmt) -> list[list[ast.stmt]]:
    holders = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    return [block for x in holders for name in ("body", "orelse", "finalbody") if (block := getattr(x, name, None))]


def _is_range(node: ast.expr, names: Names) -> bool:
    return (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Name)
        and node.func.id == "range"
        and names.gives_number(node.func)
    )
