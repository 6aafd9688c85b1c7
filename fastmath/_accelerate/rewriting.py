"""Rewrites a module's tree. Each site stands beside a plain copy of its code, and a guard chooses between the two.

    plain if not ~site else site(a, b)                       an expression

    if not ~site: plain                                      a store, or an update in place
    else: site(a, b)

    if not ~site: plain                                      a run of assignments
    else:
        for kept, names in site(a, b): break
        else: each statement by itself

    if not ~guard: plain                                     a loop, whose plain copy takes over if it meets no array
    else:
        for x in guard(items): body
        else:
            for x in +guard: plain body

No variable is added, so `locals()` has nothing new.
"""

from __future__ import annotations

import ast
import collections
import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .calls import Namesake, Power
from .expressions import OPERATORS, Reader, Writer, constant_of, operator_of
from .guards import ForGuard, WhileGuard
from .names import Names
from .scopes import Scope, assigned_names, bound_names, read_names, target_names
from .sites import Site
from .trees import Constants, at, call, changed, is_asleep, unary, with_children

_INDEX_ARITHMETIC = ("add", "sub", "mul", "floordiv", "mod", "neg")
#: A loop that holds one of these is not copied.
_DECLARATIONS = (ast.Global, ast.Nonlocal, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Rewriter:
    def __init__(self, tree: ast.AST, namespace: Mapping[str, Any]) -> None:
        """`namespace` has the global names that are known already."""
        nodes = list(ast.walk(tree))
        self.constants, self._names = Constants(), Names(nodes, namespace)
        self._reader, self._power = Reader(self._names), self.constants.add(Power())
        self._plain: dict[ast.AST, Any] = {}
        #: A function is paired with its original by its line, which these share with another.
        lines = collections.Counter(x.lineno for x in nodes if isinstance(x, ast.Lambda))
        self._crowded = {x for x in nodes if isinstance(x, ast.Lambda) and lines[x.lineno] > 1}
        #: Every name that the outermost function binds, and the innermost `def`. Both are None outside them.
        self._bound: set[str] | None = None
        self._scope: Scope | None = None
        self._is_in_class, self._site_count = False, 0

    def plain(self, node: Any) -> Any:
        """As it was written, but for the functions whose last bits depend on the library."""
        if node not in self._plain:
            new = node if node in self._crowded else with_children(node, self.plain)
            if isinstance(node, ast.Call) and self._names.may_round_otherwise(node.func):
                new = changed(new, func=call(node.func, self.constants.add(Namesake()), new.func))
            elif (
                isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow) and constant_of(node.right) not in (2, 0.5)
            ):
                new = call(node, self._power, new.left, new.right) if self._is_operation(node) else new
            self._plain[node] = new
        return self._plain[node]

    def _is_operation(self, node: ast.expr) -> bool:
        return self._reader.is_operation(node, self._scope.numbers if self._scope else ())

    def _operation_count(self, *nodes: ast.expr) -> int:
        return sum(self._reader.operation_count(x, self._scope.numbers if self._scope else ()) for x in nodes)

    def _is_global(self, name: str) -> bool:
        return self._bound is not None and name not in self._bound and name != "__class__"

    def _writer(self) -> Writer:
        return Writer(self._reader, self._argument, self._is_global)

    def _site(self, writer: Writer, results: Sequence[int], last_line_of_run: int = 0) -> str:
        self._site_count += 1
        return self.constants.add(Site(writer.recipe(results, last_line_of_run)))

    @contextlib.contextmanager
    def _inside(self, node: Any) -> Iterator[None]:
        before = self._bound, self._scope, self._is_in_class
        self._is_in_class = isinstance(node, ast.ClassDef)
        if getattr(node, "type_params", None) or not self._is_in_class:
            self._bound = self._bound if self._bound is not None else bound_names(ast.walk(node))
        if not self._is_in_class:
            self._scope = None if isinstance(node, ast.Lambda) else Scope(node, self._names)
        yield
        self._bound, self._scope, self._is_in_class = before

    # Expressions

    def _expression(self, node: Any, is_guarded: bool = True) -> Any:
        if isinstance(node, ast.Lambda):
            with self._inside(node):
                return node if node in self._crowded else changed(node, body=self._expression(node.body))
        if isinstance(node, ast.expr) and self._is_operation(node):
            writer = self._writer()
            site = self._site(writer, writer.in_order([node]))
            rewritten = call(node, site, *writer.arguments)
            return at(node, ast.IfExp(is_asleep(node, site), self.plain(node), rewritten)) if is_guarded else rewritten
        if isinstance(node, ast.Subscript):
            return changed(node, value=self._expression(node.value), slice=self._index(node.slice))
        if isinstance(node, ast.IfExp):
            branches = {name: self._expression(getattr(node, name)) for name in ("body", "orelse")}
            return changed(node, test=self._scalar(node.test), **branches)
        if isinstance(node, ast.comprehension):
            return changed(node, iter=self._expression(node.iter), ifs=[*map(self._scalar, node.ifs)])
        if isinstance(node, ast.Call) and self._names.gives_number(node.func):
            return with_children(node, self._scalar)
        is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        return with_children(node, self._scalar if is_negation else self._expression)

    def _argument(self, node: ast.expr) -> ast.expr:
        """The guard of the site that takes it serves for it too."""
        return self._index(node) if isinstance(node, (ast.Slice, ast.Tuple)) else self._expression(node, False)  # type: ignore[no-any-return]

    def _scalar(self, node: Any) -> Any:
        """Where Python needs one number, as in a test, the operators at the top are on numbers."""
        is_on_numbers = isinstance(node, (ast.BoolOp, ast.Compare, ast.BinOp, ast.UnaryOp, ast.Slice))
        return with_children(node, self._scalar) if is_on_numbers else self._expression(node)

    def _index(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Tuple):
            return with_children(node, self._index)
        is_arithmetic = (operator_of(node) or ("",))[0] in _INDEX_ARITHMETIC
        return self._scalar(node) if is_arithmetic or isinstance(node, ast.Slice) else self._expression(node)

    # Statements

    def block(self, statements: Sequence[ast.stmt], bound: set[str]) -> list[ast.stmt]:
        """`bound` are the variables that surely have values at its start."""
        done: list[ast.stmt] = []
        bound, position = set(bound), 0
        while position < len(statements):
            run = self._run_at(statements[position:], bound)
            done.append(self._run(run, bound) if run else self._statement(statements[position], bound))
            for statement in run or statements[position : position + 1]:
                bound |= assigned_names(statement)
                position += 1
        return done

    def _statement(self, node: Any, bound: set[str]) -> Any:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            with self._inside(node):
                return changed(node, body=self.block(node.body, self._scope.parameters if self._scope else set()))
        if self._is_in_class:
            return node
        if isinstance(node, (ast.Assign, ast.AugAssign)) and (store := self._store(node)):
            return store
        bound = bound | target_names(node.target) if isinstance(node, ast.For) else bound
        sites_before, fields = self._site_count, {}
        for name, value in ast.iter_fields(node):
            if name in ("body", "orelse", "finalbody"):
                fields[name] = self.block(value, bound if name == "body" or isinstance(node, ast.If) else set())
            elif name in ("handlers", "cases"):
                fields[name] = [changed(x, body=self.block(x.body, bound)) for x in value]
            elif name == "items":
                fields[name] = [*map(self._expression, value)]
            elif name in ("value", "iter", "subject", "test") and value and type(node).__name__ != "TypeAlias":
                fields[name] = self._scalar(value) if name == "test" else self._expression(value)
        new = changed(node, **fields)
        if isinstance(node, (ast.For, ast.While)) and self._site_count > sites_before:
            return new if any(isinstance(x, _DECLARATIONS) for x in ast.walk(node)) else self._loop(node, new)
        return new

    def _loop(self, node: Any, new: Any) -> ast.stmt:
        plain = self.plain(node)
        if isinstance(node, ast.While):
            if node.orelse:
                return new  # type: ignore[no-any-return]
            leave = at(
                node.test, ast.If(at(node.test, ast.UnaryOp(ast.Not(), new.test)), [at(node.test, ast.Break())], [])
            )
            test = unary(node.test, ast.Invert(), self.constants.add(WhileGuard()))
            return changed(node, test=test, body=[leave, *new.body], orelse=[plain])
        guard = self.constants.add(ForGuard())
        rest = changed(plain, iter=unary(node.iter, ast.UAdd(), guard), orelse=new.orelse)
        watched = changed(new, iter=call(node.iter, guard, new.iter), orelse=[rest])
        return at(node, ast.If(is_asleep(node.iter, guard), [plain], [watched]))

    def _store(self, node: ast.Assign | ast.AugAssign) -> ast.stmt | None:
        """None if the site cannot make the store itself."""
        target, *others = node.targets if isinstance(node, ast.Assign) else [node.target]
        parts = self._reader.parts(target) if isinstance(target, (ast.Name, ast.Attribute, ast.Subscript)) else None
        if others or parts is None or self._reader.has_opaque(target):
            return None
        writer, name = self._writer(), getattr(target, "attr", None)
        if isinstance(node, ast.Assign):
            if not (isinstance(target, ast.Subscript) and self._is_operation(node.value)):
                return None
            writer.step("store", [*writer.in_order([node.value]), *writer.in_order(parts)])
        elif not operator_of(ast.BinOp(target, node.op, node.value)) or (parts and self._reader.has_opaque(node.value)):
            return None
        elif isinstance(target, ast.Name):
            operands = writer.in_order([changed(target, ctx=ast.Load()), node.value])
            site = self._site(writer, [writer.step("update", operands, OPERATORS[type(node.op)])])
            return self._guarded(site, [node], at(node, ast.Assign([target], call(node, site, *writer.arguments))))
        else:
            place = writer.in_order(parts)
            operands = [writer.step("attribute" if name else "item", place, name), *writer.in_order([node.value])]
            writer.step("store", [writer.step("update", operands, OPERATORS[type(node.op)]), *place], name)
        site = self._site(writer, [])
        return self._guarded(site, [node], at(node, ast.Expr(call(node, site, *writer.arguments))))

    def _guarded(self, site: str, originals: Sequence[ast.stmt], rewritten: ast.stmt) -> ast.stmt:
        return at(originals[0], ast.If(is_asleep(originals[0], site), [*map(self.plain, originals)], [rewritten]))

    # Runs of assignments

    def _run_at(self, statements: Sequence[ast.stmt], bound: set[str]) -> list[Any]:
        """The run that they begin with, if any. It reads its variables at its start, so each must have a value."""
        if self._scope is None or self._is_in_class:
            return []
        run: list[ast.stmt] = []
        readable = bound - self._scope.unbindable
        for statement in statements:
            pairs = _assignments(statement)
            if not pairs or any(name in self._scope.declared or self._reader.has_opaque(x) for name, x in pairs):
                break
            if not read_names(statement) & self._scope.variables <= readable or (
                not run and not self._count_in(statement)
            ):
                break
            run.append(statement)
            readable |= assigned_names(statement)
        if run and isinstance(run[-1], ast.Return) and not self._dropped(run):
            run.pop()
        while run and not (self._count_in(run[-1]) or isinstance(run[-1], ast.Return)):
            run.pop()
        return run if sum(self._count_in(x) > 0 for x in run) > 1 else []

    def _count_in(self, statement: ast.stmt) -> int:
        return self._operation_count(*(value for _, value in _assignments(statement)))

    def _dropped(self, run: Sequence[ast.stmt]) -> set[str]:
        assert self._scope
        assigned = set().union(*map(assigned_names, run))
        return assigned - self._scope.live_after(run[-1])

    def _run(self, run: Sequence[Any], bound: set[str]) -> ast.stmt:
        writer, first, dropped = self._writer(), run[0], self._dropped(run)
        kept: dict[str, int] = {}
        for statement in run:
            pairs = _assignments(statement)
            results = writer.in_order([value for _, value in pairs])
            assigned = {name: register for (name, _), register in zip(pairs, results, strict=True)}
            writer.registers |= assigned
            kept |= {name: register for name, register in assigned.items() if name not in dropped}
        leave: ast.stmt = ast.Break()
        if isinstance(run[-1], ast.Return):
            # A variable that nothing reads any more carries the result.
            kept[carrier := min(dropped)] = kept.pop("")
            leave = ast.Return(at(run[-1], ast.Name(carrier, ast.Load())))
        site = self._site(writer, list(kept.values()), run[-1].end_lineno)
        target = at(first, ast.Tuple([at(first, ast.Name(name, ast.Store())) for name in kept], ast.Store()))
        one_by_one = [self._statement(x, bound) for x in run]
        attempt = ast.For(target, call(first, site, *writer.arguments), [at(run[-1], leave)], one_by_one)
        return self._guarded(site, run, at(first, attempt))


def _assignments(node: ast.stmt) -> list[tuple[str, ast.expr]]:
    """The names that it binds, with their values, if that is all it does. A `return` binds the empty name."""
    if isinstance(node, ast.Return) and node.value:
        return [("", node.value)]
    if isinstance(node, ast.AnnAssign) and node.value:
        target, value = node.target, node.value
    elif isinstance(node, ast.Assign) and len(node.targets) == 1:
        target, value = node.targets[0], node.value  # type: ignore[assignment]
    else:
        return []
    is_paired = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
    pairs: list[Any] = [*itertools.zip_longest(target.elts, value.elts)] if is_paired else [(target, value)]  # type: ignore[attr-defined,union-attr]
    are_names = all(isinstance(name, ast.Name) and x and not isinstance(x, ast.Starred) for name, x in pairs)
    return [(name.id, x) for name, x in pairs] if are_names else []
