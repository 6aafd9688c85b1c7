"""Rewrites a module's tree. A site does its whole work or none, and Python then runs the code as written.

A guard keeps code that meets no large array in a plain copy, with no site.

    plain if not ~site else (site(a, b) or (written,))[0]    an expression

    plain if not ~site else (                                one with parts that only Python can compute
        site(f(a), b), +site or (written, with +site for f(a),))[1][0]

    if not ~site: plain                                      a store, or an update in place
    elif not site(a, b): the statement, with a site for its value

    if not ~site: plain                                      a run of assignments
    else:
        match site(a, b):
            case [its, variables]: pass
            case _: each statement by itself

    if not ~guard: plain                                     a loop, whose plain copy takes over
    else:
        for x in guard(items): body
        else:
            for x in +guard: plain body

No variable is added, so `locals()` has nothing new, and no block, of which Python allows only twenty.
"""

from __future__ import annotations

import ast
import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .as_written import AsWritten
from .expressions import OPERATORS, Reader, Writer
from .numbers import operators_on_numbers
from .scopes import Scope, Scopes
from .spellings import Names
from .trees import Constants, at, call_of_guard, changed, is_asleep, item, tuple_of, unary

#: A loop that holds one of these is not copied.
_DECLARATIONS = (ast.Global, ast.Nonlocal, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
#: Code may run between a `return` inside one of these and the function's end.
_WITH_EXITS = (ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.For)
_BLOCKS = ("body", "orelse", "finalbody")
#: In statements. A run's variables get their arrays all at once, and any warning has it done again.
_LONGEST_RUN = 400


class Rewriter:
    """Rewrites one statement of a module's top level."""

    def __init__(self, statement: ast.stmt, names: Names, constants: Constants) -> None:
        self._top, self._constants, self._scopes = statement, constants, Scopes(statement)
        on_numbers = operators_on_numbers(statement, self._scopes.of.values(), names)
        self._reader = Reader(names, self._scopes.places, on_numbers)
        self._written = AsWritten(self._reader, self._constants)
        self._scope: Scope | None = None
        self._returns_at_once = True
        self._site_count = self._declaration_count = 0

    def rewritten(self) -> ast.stmt:
        return self._statement(self._top)  # type: ignore[no-any-return]

    def _site(self, writer: Writer, results: Sequence[int], first: ast.AST, last: ast.AST, is_run: bool = False) -> str:
        self._site_count += 1
        return self._constants.add(("site", tuple(writer.recipe(results, first, last, is_run))))

    # Expressions

    def _expression(self, node: Any, is_guarded: bool = True) -> Any:
        """The guard of a site serves for its arguments too."""
        if not (isinstance(node, ast.expr) and self._reader.is_operation(node)):
            is_guarded |= node in self._scopes.of
            return self._written.around(node, lambda x: self._expression(x, is_guarded))
        writer = Writer(self._reader)
        result = writer.value(node)
        computed = [writer.arguments[position] for position in writer.computed]
        if writer.operation_count == 1 and (isinstance(node, ast.Call) or isinstance(getattr(node, "op", 0), ast.Pow)):
            # As written, it is ours already.
            return self._with(node, {x: self._expression(x, is_guarded) for x in computed})
        site = self._site(writer, [result], node, node)
        attempt = call_of_guard(node, site, *(self._expression(x, False) for x in writer.arguments))
        written = tuple_of(node, self._with(node, {x: unary(x, ast.UAdd(), site) for x in computed}))
        if computed:
            outcome = at(node, ast.BoolOp(ast.Or(), [unary(node, ast.UAdd(), site), written]))
            rewritten = item(node, item(node, tuple_of(node, attempt, outcome), 1), 0)
        else:
            rewritten = item(node, at(node, ast.BoolOp(ast.Or(), [attempt, written])), 0)
        if not is_guarded:
            return rewritten
        return at(node, ast.IfExp(is_asleep(node, site), self._written.plain(node), rewritten))

    def _with(self, node: ast.expr, replaced: Mapping[ast.expr, ast.expr]) -> Any:
        """The expression as written, with some of its parts replaced."""
        if not replaced:
            return self._written.plain(node)
        return replaced.get(node) or self._written.around(node, lambda x: self._with(x, replaced))

    # Statements

    def _block(self, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        done: list[ast.stmt] = []
        for may_run, group in itertools.groupby(statements, self._may_be_in_run):
            for part in _parts_of(list(group)) if may_run else [list(group)]:
                before, run, after = self._run_in(part) if may_run else (part, [], [])
                done += map(self._statement, before)
                done += [self._run(run)] if run else []
                done += map(self._statement, after)
        return done

    @contextlib.contextmanager
    def _inside(self, node: ast.stmt) -> Iterator[None]:
        before = self._scope, self._returns_at_once
        if node in self._scopes.of:
            self._scope, self._returns_at_once = self._scopes.of[node], True
        elif isinstance(node, _WITH_EXITS):
            self._returns_at_once = False
        yield
        self._scope, self._returns_at_once = before

    def _part(self, node: Any) -> Any:
        """A statement, a handler or a case, with its expressions and its blocks rewritten."""
        blocks = {name: getattr(node, name) for name in _BLOCKS if hasattr(node, name)}
        new = self._written.around(changed(node, **{name: [] for name in blocks}) if blocks else node, self._child)
        with self._inside(node):
            return changed(new, **{name: self._block(block) for name, block in blocks.items()}) if blocks else new

    def _child(self, node: ast.AST) -> Any:
        if not isinstance(node, (ast.ExceptHandler, ast.match_case)):
            return self._expression(node)
        before, self._returns_at_once = self._returns_at_once, False
        new = self._part(node)
        self._returns_at_once = before
        return new

    def _statement(self, node: ast.stmt) -> Any:
        self._declaration_count += isinstance(node, _DECLARATIONS)
        sites, declarations = self._site_count, self._declaration_count
        new = self._part(node)
        if isinstance(node, (ast.Assign, ast.AugAssign)):
            return self._store(node, new)
        is_copied = self._site_count > sites and self._declaration_count == declarations
        return self._loop(node, new) if is_copied and isinstance(node, (ast.For, ast.While)) else new

    def _loop(self, node: Any, new: Any) -> ast.stmt:
        plain = self._written.plain(node)
        if isinstance(node, ast.While):
            if node.orelse:
                return new  # type: ignore[no-any-return]
            has_ended = at(node.test, ast.UnaryOp(ast.Not(), new.test))
            leave = at(node.test, ast.If(has_ended, [at(node.test, ast.Break())], []))
            test = unary(node.test, ast.Invert(), self._constants.add(("while", None)))
            return changed(node, test=test, body=[leave, *new.body], orelse=[plain])
        guard = self._constants.add(("for", None))
        rest = changed(plain, iter=unary(node.iter, ast.UAdd(), guard), orelse=new.orelse)
        watched = changed(new, iter=call_of_guard(node.iter, guard, new.iter), orelse=[rest])
        return at(node, ast.If(is_asleep(node.iter, guard), [plain], [watched]))

    def _store(self, node: ast.Assign | ast.AugAssign, new: ast.stmt) -> ast.stmt:
        """`new` is the statement with sites in its expressions, which serves where the store cannot be direct."""
        reader, writer = self._reader, Writer(self._reader)
        target, *others = node.targets if isinstance(node, ast.Assign) else [node.target]
        if others or reader.has_opaque(target) or reader.has_opaque(node.value):
            return new
        if isinstance(node, ast.Assign):
            if not (isinstance(target, ast.Subscript) and reader.is_operation(node.value)):
                return new
            writer.step("store", writer.in_order([node.value, target.value, target.slice]))
            results = []
        elif not reader.may_meet_arrays(node):
            return new
        else:
            name, place = getattr(target, "attr", None), writer.in_order(reader.parts(target) or ())
            old = writer.step("attribute" if name else "item", place, name) if place else writer.value(target)
            inputs = [old, *writer.in_order([node.value]), *place]
            results = [writer.step("update", inputs, (OPERATORS[type(node.op)], name))]
        site = self._site(writer, results, node, node)
        has_declined = at(node, ast.UnaryOp(ast.Not(), self._attempt(node, site, writer)))
        return self._guarded(site, [node], at(node, ast.If(has_declined, [new], [])))

    def _attempt(self, model: ast.stmt, site: str, writer: Writer) -> ast.expr:
        return call_of_guard(model, site, *(changed(x, ctx=ast.Load()) for x in writer.arguments))

    def _guarded(self, site: str, originals: Sequence[ast.stmt], rewritten: ast.stmt) -> ast.stmt:
        plain = [*map(self._written.plain, originals)]
        return at(originals[0], ast.If(is_asleep(originals[0], site), plain, [rewritten]))

    # Runs of assignments

    def _may_be_in_run(self, node: ast.stmt) -> bool:
        if self._scope is None or self._scope.is_class or not (pairs := _assignments(node)):
            return False
        # A pattern cannot bind `_`.
        return not any(name == "_" or name in self._scope.declared or self._reader.has_opaque(x) for name, x in pairs)

    def _run_in(self, part: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt], list[ast.stmt]]:
        """The statements before the run, the run, and those after it."""
        busy = [i for i, x in enumerate(part) if any(self._reader.has_operation(y) for _, y in _assignments(x))]
        if isinstance(part[-1], ast.Return) and busy and self._dropped(part[busy[0] :]):
            end = len(part)
        else:
            busy = [i for i in busy if not isinstance(part[i], ast.Return)]
            end = busy[-1] + 1 if busy else 0
        return (part[: busy[0]], part[busy[0] : end], part[end:]) if len(busy) > 1 else (part, [], [])

    def _dropped(self, run: Sequence[ast.stmt]) -> set[str]:
        """The variables that need no value. Any later code, even an operator, could read the frame."""
        assert self._scope
        if not (isinstance(run[-1], ast.Return) and self._returns_at_once):
            return set()
        return {name for statement in run[:-1] for name, _ in _assignments(statement)} - self._scope.shared

    def _run(self, run: Sequence[ast.stmt]) -> ast.stmt:
        writer, first, dropped = Writer(self._reader), run[0], self._dropped(run)
        kept: dict[str, int] = {}
        replaced: set[str] = set()
        for statement in run:
            pairs = _assignments(statement)
            results = writer.in_order([value for _, value in pairs])
            assigned = {name: register for (name, _), register in zip(pairs, results, strict=True)}
            for old in ast.walk(statement) if statement is not run[-1] else ():
                if old in self._scopes.rebindings and isinstance(old, ast.Name) and old.id not in replaced:
                    writer.step("release", [writer.variable(old)])
            replaced |= assigned.keys()
            writer.registers |= assigned
            kept |= {name: register for name, register in assigned.items() if name not in dropped}
        ending: ast.stmt = at(first, ast.Pass())
        if dropped:
            # A variable that nothing reads any more carries the result.
            kept[carrier := min(dropped)] = kept.pop("")
            ending = at(run[-1], ast.Return(at(run[-1], ast.Name(carrier, ast.Load()))))
        site = self._site(writer, list(kept.values()), first, run[-1], is_run=True)
        variables = at(first, ast.MatchSequence([at(first, ast.MatchAs(None, name)) for name in kept]))
        one_by_one = ast.match_case(at(first, ast.MatchAs(None, None)), None, [*map(self._statement, run)])
        cases = [ast.match_case(variables, None, [ending]), one_by_one]
        return self._guarded(site, run, at(first, ast.Match(self._attempt(first, site, writer), cases)))


def _parts_of(statements: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Pieces that are no longer than a run, and that have a `return` only at their end."""
    start = 0
    for end, statement in enumerate(statements, 1):
        if isinstance(statement, ast.Return) or end - start == _LONGEST_RUN or end == len(statements):
            yield statements[start:end]
            start = end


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
