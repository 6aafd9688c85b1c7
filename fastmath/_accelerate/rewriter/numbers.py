"""Finds the operators that can only meet numbers, which need not look at their operands.

It goes by spelling. Where that misleads, the operator is NumPy's on every path, so no value depends on the path.
"""

from __future__ import annotations

import ast
import collections
from collections.abc import Iterable, Iterator

from .expressions import operator_of
from .scopes import Scope
from .spellings import Names

_OF_INDICES = ("add", "sub", "mul", "floordiv", "mod", "neg")


def operators_on_numbers(tree: ast.AST, scopes: Iterable[Scope], names: Names) -> set[ast.AST]:
    nodes = list(ast.walk(tree))  # each comes before its children
    numbers: set[ast.AST] = {x for scope in scopes for x in _reads_of_numbers(scope, names)}
    for node in reversed(nodes):
        operands = (operator_of(node) or ("", ()))[1]
        if _is_number(node, names) or (operands and numbers.issuperset(operands)):
            numbers.add(node)
    for node in nodes:
        for part, is_index in _needing_numbers(node, names):
            numbers.update(_arithmetic_at_top(part, is_index))
    return numbers


def _is_number(node: ast.AST, names: Names) -> bool:
    return isinstance(node, ast.Constant) or (isinstance(node, ast.Call) and names.gives_number(node.func))


def _leaves(node: ast.expr) -> Iterator[ast.expr]:
    waiting = [node]
    while waiting:
        if operator := operator_of(node := waiting.pop()):
            waiting += operator[1]
        else:
            yield node


def _reads_of_numbers(scope: Scope, names: Names) -> list[ast.Name]:
    """Of the variables that are only ever given counts, numbers, and arithmetic on such variables."""
    if not isinstance(scope.node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return []
    values: dict[ast.AST, ast.expr | None] = {}
    for node in scope.nodes:
        if isinstance(node, ast.For) and names.is_range(node.iter):
            values[node.target] = None
        elif isinstance(node, (ast.AugAssign, ast.Assign)):
            values |= dict.fromkeys(node.targets if isinstance(node, ast.Assign) else [node.target], node.value)
    uses = [x for x in scope.nodes if isinstance(x, ast.Name)]
    stores = [x for x in uses if not isinstance(x.ctx, ast.Load)]
    numbers = {x.id for x in stores} & scope.variables - scope.parameters - scope.shared
    others, followers = [x.id for x in stores if x not in values], collections.defaultdict(list)
    others += [x.name for x in scope.nodes if isinstance(x, (ast.MatchAs, ast.alias)) and x.name]
    for store in stores:
        for leaf in _leaves(value) if (value := values.get(store)) else ():
            if isinstance(leaf, ast.Name) and leaf.id in numbers:
                followers[leaf.id].append(store.id)
            elif not _is_number(leaf, names):
                others.append(store.id)
    while others:
        numbers.discard(name := others.pop())
        others += followers.pop(name, ())
    # A comprehension's own variable may have the same name.
    inner = {x.id for each in scope.nodes if isinstance(each, ast.comprehension) for x in _names_in(each.target)}
    return [x for x in uses if x.id in numbers and x.id not in inner]


def _names_in(node: ast.AST) -> list[ast.Name]:
    return [x for x in ast.walk(node) if isinstance(x, ast.Name)]


def _needing_numbers(node: ast.AST, names: Names) -> list[tuple[ast.expr | None, bool]]:
    """Its parts in which Python needs one number, as in a test, and whether each is an index."""
    if isinstance(node, (ast.If, ast.IfExp, ast.While, ast.Assert)):
        return [(node.test, False)]
    if isinstance(node, ast.comprehension):
        return [(x, False) for x in node.ifs]
    if isinstance(node, ast.Call) and (names.gives_number(node.func) or names.is_range(node)):
        return [(x, False) for x in node.args]
    if isinstance(node, ast.Slice):
        return [(x, False) for x in (node.lower, node.upper, node.step)]
    if isinstance(node, ast.Subscript):
        return [(x, True) for x in (node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice])]
    return []


def _arithmetic_at_top(node: ast.expr | None, is_index: bool) -> Iterator[ast.AST]:
    waiting = [node] if node else []
    while waiting:
        node = waiting.pop()
        if (operator := operator_of(node)) and (not is_index or operator[0] in _OF_INDICES):
            yield node
            waiting += operator[1]
        elif not is_index and isinstance(node, ast.BoolOp):
            waiting += node.values
        elif not is_index and isinstance(node, ast.UnaryOp):
            waiting.append(node.operand)
