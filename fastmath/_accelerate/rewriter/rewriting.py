"""Rewrites a module's tree. A region does its whole work or none, and Python then runs the code as written.

Regions nest, from the most hopeful to the least: a block with its stores and its calls of helpers, a block of plain
assignments, one statement, an expression with its calls of helpers, and an expression around those calls. The counter
of the outermost keeps code that meets no large array in a plain copy, with no region.

    plain if not ~region else (region[a, b] or (written,))[0]     an expression

    plain if not ~region else (                                   one with parts that only Python can compute
        region[f(a), b], +region or (written, with +region for f(a),))[1][0]

    if not ~region: plain                                         a store, or an update in place
    elif not region[a, b]: the statement, with a region for its value

    if not ~region: plain                                         a block
    else:
        match region[a, b]:
            case [its, variables]: pass
            case _: its statements, with smaller regions

    if not ~counter: plain                                        a loop, whose plain copy takes over
    else:
        for x in (-counter)(items): body
        else:
            for x in +counter: plain body

No variable is added, so `locals()` has nothing new, and no block, of which Python allows only twenty.
"""

from __future__ import annotations

import ast
import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .as_written import AsWritten
from .blocks import is_busy, is_store, pieces_of
from .entries import Entries
from .expressions import Reader
from .numbers import operators_on_numbers
from .scopes import FUNCTIONS, Scope, Scopes, is_mangled
from .spellings import Names
from .trees import Constants, at, call_of_counter, changed, is_resting, item, subscript, tuple_of, unary
from .writing import Writer, body_of, is_simple, names_bound_by

#: A loop that holds one of these is not copied.
_DECLARATIONS = (ast.Global, ast.Nonlocal, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
#: Code may run between a `return` inside one of these and the function's end.
_WITH_EXITS = (ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.For)
_BLOCKS = ("body", "orelse", "finalbody")


class Rewriter:
    """Rewrites some statements of a module's top level."""

    def __init__(self, statements: list[ast.stmt], names: Names, constants: Constants) -> None:
        self._top, self._constants, self._scopes = statements, constants, Scopes(statements)
        on_numbers = operators_on_numbers(ast.Module(statements, []), self._scopes.of.values(), names)
        self._reader = Reader(names, self._scopes.places, on_numbers)
        self._hopeful = self._reader.inlining()
        self._entries = Entries(statements, self._scopes.of.values(), self._reader, constants)
        self._written = AsWritten(self._reader, constants, self._entries)
        self._scope: Scope | None = None
        #: A loop's plain copy takes over if it meets no large array.
        self._returns_at_once, self._is_in_loop = True, False
        self._picks: dict[ast.AST, bool] = {}
        self._region_count = self._declaration_count = 0

    def rewritten(self) -> list[ast.stmt]:
        done = self._block(self._top)
        for scope in self._scopes.of.values():
            if isinstance(node := scope.node, FUNCTIONS):
                first = min(x.lineno for x in (node, *getattr(node, "decorator_list", ())))
                key, bodies = (getattr(node, "name", "<lambda>"), first), self._constants.bodies
                bodies[key] = () if key in bodies else (body_of(scope, self._reader), self._entries.listings.get(node))
        return done

    def _region(self, writer: Writer, results: Sequence[str], *others: Any) -> str:
        self._region_count += 1
        return self._constants.add(("region", writer.region(results, *others)))

    def _attempt(self, model: ast.AST, region: str, writer: Writer) -> ast.expr:
        return subscript(model, region, [changed(x, ctx=ast.Load()) for x in writer.arguments.values()])

    # Expressions

    def _expression(self, node: Any, is_counted: bool = True, inlines: bool = True) -> Any:
        """Unless it `is_counted`, a counter around it serves."""
        if node in self._scopes.of:
            is_counted = inlines = True
        if inlines and isinstance(node, ast.expr) and self._is_hopeful(node):
            writer = Writer(self._hopeful)
            writer.give(node)
            region, others = self._region(writer, [""]), tuple_of(node, self._expression(node, False, False))
            rewritten = item(node, at(node, ast.BoolOp(ast.Or(), [self._attempt(node, region, writer), others])), 0)
            return self._counted(node, region, rewritten) if is_counted else rewritten
        if not (isinstance(node, ast.expr) and self._reader.is_operation(node)):
            new = self._written.around(node, lambda x: self._expression(x, is_counted, inlines))
            is_store = isinstance(getattr(node, "ctx", None), ast.Store)
            return self._written.indexed(node, new) if is_store or self._is_in_loop or not is_counted else new
        writer = Writer(self._reader)
        writer.give(node)
        count = writer.operator_count + writer.call_count
        is_ours_as_written = isinstance(node, ast.Call) or isinstance(getattr(node, "op", 0), ast.Pow)
        if count == 1 and is_ours_as_written and not self._has_picks(node):
            return self._with(node, {x: self._expression(x, is_counted, inlines) for x in writer.computed})
        region = self._region(writer, [""])
        attempt = subscript(node, region, [self._expression(x, False, inlines) for x in writer.arguments.values()])
        written = tuple_of(node, self._with(node, {x: unary(x, ast.UAdd(), region) for x in writer.computed}))
        if writer.computed:
            outcome = at(node, ast.BoolOp(ast.Or(), [unary(node, ast.UAdd(), region), written]))
            rewritten = item(node, item(node, tuple_of(node, attempt, outcome), 1), 0)
        else:
            rewritten = item(node, at(node, ast.BoolOp(ast.Or(), [attempt, written])), 0)
        return self._counted(node, region, rewritten) if is_counted else rewritten

    def _is_hopeful(self, node: ast.expr) -> bool:
        """Whether it is a formula that a region can evaluate only by inlining a helper."""
        reader = self._hopeful
        is_formula = (reader.is_operation(node) or reader.is_helper_call(node)) and not reader.has_opaque(node)
        return is_formula and self._reader.has_opaque(node) and reader.has_operation(node)

    def _counted(self, node: ast.expr, region: str, rewritten: ast.expr) -> ast.expr:
        return at(node, ast.IfExp(is_resting(node, region), self._written.plain(node), rewritten))

    def _with(self, node: ast.expr, replaced: Mapping[ast.expr, ast.expr]) -> Any:
        """The expression as written, with some of its parts replaced."""
        if node in replaced:
            return replaced[node]
        if not (replaced or self._has_picks(node)):
            return self._written.plain(node)
        return self._written.indexed(node, self._written.around(node, lambda x: self._with(x, replaced)))

    def _has_picks(self, node: ast.AST) -> bool:
        if node not in self._picks:
            is_pick = isinstance(node, ast.Subscript) and self._reader.may_pick(node)
            self._picks[node] = is_pick or any(map(self._has_picks, ast.iter_child_nodes(node)))
        return self._picks[node]

    # Statements

    @contextlib.contextmanager
    def _inside(self, node: ast.stmt) -> Iterator[None]:
        before = self._scope, self._returns_at_once, self._is_in_loop
        self._is_in_loop |= isinstance(node, (ast.For, ast.While))
        if node in self._scopes.of:
            self._scope, self._returns_at_once, self._is_in_loop = self._scopes.of[node], True, False
        elif isinstance(node, _WITH_EXITS):
            self._returns_at_once = False
        yield
        self._scope, self._returns_at_once, self._is_in_loop = before

    def _part(self, node: Any, is_counted: bool = True) -> Any:
        """A statement, a handler or a case, with its expressions and its blocks rewritten."""
        blocks = {name: getattr(node, name) for name in _BLOCKS if hasattr(node, name)}
        hollow = changed(node, **{name: [] for name in blocks}) if blocks else node
        new = self._written.around(hollow, lambda x: self._child(x, is_counted))
        with self._inside(node):
            return changed(new, **{name: self._block(block) for name, block in blocks.items()}) if blocks else new

    def _child(self, node: ast.AST, is_counted: bool) -> Any:
        if not isinstance(node, (ast.ExceptHandler, ast.match_case)):
            return self._expression(node, is_counted)
        before, self._returns_at_once = self._returns_at_once, False
        new = self._part(node)
        self._returns_at_once = before
        return new

    def _statement(self, node: ast.stmt, is_counted: bool = True) -> Any:
        if is_simple(node, self._hopeful) and is_store(node, self._hopeful):
            return self._store(node, is_counted)
        self._declaration_count += isinstance(node, _DECLARATIONS)
        regions, declarations = self._region_count, self._declaration_count
        new = self._part(node, is_counted)
        if not isinstance(node, (ast.For, ast.While)) or self._declaration_count > declarations:
            return self._entries.with_prologue(node, new)
        return self._loop(node, new) if self._region_count > regions else self._written.plain(node)

    def _loop(self, node: Any, new: Any) -> ast.stmt:
        plain = self._written.plain(node)
        if isinstance(node, ast.While):
            if node.orelse:
                return new  # type: ignore[no-any-return]
            has_ended = at(node.test, ast.UnaryOp(ast.Not(), new.test))
            leave = at(node.test, ast.If(has_ended, [at(node.test, ast.Break())], []))
            test = unary(node.test, ast.Invert(), self._constants.add(("while", None)))
            return changed(node, test=test, body=[leave, *new.body], orelse=[plain])
        counter = self._constants.add(("for", None))
        rest = changed(plain, iter=unary(node.iter, ast.UAdd(), counter), orelse=new.orelse)
        watched = changed(new, iter=call_of_counter(node.iter, counter, new.iter), orelse=[rest])
        return at(node, ast.If(is_resting(node.iter, counter), [plain], [watched]))

    def _store(self, node: Any, is_counted: bool) -> ast.stmt:
        if isinstance(node, ast.AnnAssign) or (isinstance(node, ast.Assign) and isinstance(node.value, ast.Name)):
            return self._part(node, is_counted)  # type: ignore[no-any-return]
        writer = Writer(self._hopeful)
        writer.add(node)
        region = self._region(writer, [])
        has_declined = at(node, ast.UnaryOp(ast.Not(), self._attempt(node, region, writer)))
        rewritten = at(node, ast.If(has_declined, [self._part(node, False)], []))
        return self._beside_plain(region, [node], rewritten) if is_counted else rewritten

    def _beside_plain(self, region: str, originals: Sequence[ast.stmt], rewritten: ast.stmt) -> ast.stmt:
        plain = [*map(self._written.plain, originals)]
        return at(originals[0], ast.If(is_resting(originals[0], region), plain, [rewritten]))

    # Blocks

    def _block(
        self, statements: Sequence[ast.stmt], is_hopeful: bool = True, is_counted: bool = True
    ) -> list[ast.stmt]:
        reader, done = self._hopeful if is_hopeful else self._reader, []
        for may_join, group in itertools.groupby(statements, lambda x: self._may_join(x, is_hopeful)):
            for piece in pieces_of([*group], reader) if may_join else [[*group]]:
                before, joined, after = self._trimmed(piece, reader) if may_join else (piece, [], [])
                done += [self._statement(x, is_counted) for x in before]
                done += [self._joined(joined, is_hopeful, is_counted)] if joined else []
                done += [self._statement(x, is_counted) for x in after]
        return done

    def _may_join(self, node: ast.stmt, is_hopeful: bool) -> bool:
        """Whether it can be one statement of a region."""
        reader, scope = self._hopeful if is_hopeful else self._reader, self._scope
        if (scope and scope.is_class) or not is_simple(node, reader) or (not is_hopeful and is_store(node, reader)):
            return False
        if isinstance(node, ast.AnnAssign) and not (scope and isinstance(node.target, ast.Name)):
            return False  # Python evaluates its annotation
        # A pattern cannot bind `_`.
        return not any(x.id == "_" or (is_mangled(x.id) and self._is_exposed(x.id)) for x in names_bound_by(node))

    def _is_exposed(self, name: str) -> bool:
        """Whether other code than this function's can reach the variable."""
        return self._scope is None or name in self._scope.declared or name in self._scope.shared

    def _trimmed(self, piece: list[ast.stmt], reader: Reader) -> tuple[list[ast.stmt], list[ast.stmt], list[ast.stmt]]:
        """The statements before the region, those of it, and those after it."""
        busy = [i for i, x in enumerate(piece) if is_busy(x, reader)]
        if busy and self._dropped(piece[busy[0] :]):
            end = len(piece)
        else:
            busy = [i for i in busy if not isinstance(piece[i], ast.Return)]
            end = busy[-1] + 1 if busy else 0
        has_operation = any(is_store(piece[i], reader) or reader.has_operation(piece[i].value) for i in busy)  # type: ignore[attr-defined]
        return (
            (piece[: busy[0]], piece[busy[0] : end], piece[end:])
            if len(busy) > 1 and has_operation
            else (piece, [], [])
        )

    def _dropped(self, block: Sequence[ast.stmt]) -> list[str]:
        """The variables that need no value, because the function ends here. Any later code could read the frame."""
        if self._scope is None or not self._returns_at_once:
            return []
        if not isinstance(block[-1], ast.Return) and block[-1] is not self._scope.node.body[-1]:
            return []
        assigned = (x for node in block if not isinstance(node, ast.AugAssign) for x in names_bound_by(node))
        return [x.id for x in assigned if not self._is_exposed(x.id)]

    def _joined(self, block: Sequence[ast.stmt], is_hopeful: bool, is_counted: bool) -> ast.stmt:
        reader, first, last = self._hopeful if is_hopeful else self._reader, block[0], block[-1]
        writer, dropped = Writer(reader), self._dropped(block)
        for node in block:
            for name in names_bound_by(node) if node is not last and not isinstance(node, ast.AugAssign) else ():
                if self._scope is None or name.id in self._scope.globals:
                    writer.release(name, "global" if self._scope else "top")
                elif name in self._scopes.rebindings:
                    writer.release(name, "variable")
            writer.add(node)
        kept = [name for name in writer.assigned if name not in dropped]
        results, patterns, ending = kept, list[str | None](kept), at(first, ast.Pass())
        if isinstance(last, ast.Return):
            # A variable that nothing reads any more carries the result.
            results, patterns = [*kept, ""], [*kept, dropped[0]]
            ending = at(last, ast.Return(at(last, ast.Name(dropped[0], ast.Load()))))  # type: ignore[assignment]
        region = self._region(writer, results, [*filter(self._is_exposed, writer.assigned)], last.end_lineno)
        has_hopes = is_hopeful and not all(self._may_join(x, False) for x in block)
        others = self._block(block, False, False) if has_hopes else [self._statement(x, False) for x in block]
        variables = at(first, ast.MatchSequence([at(first, ast.MatchAs(None, name)) for name in patterns or [None]]))
        cases = [
            ast.match_case(variables, None, [ending]),
            ast.match_case(at(first, ast.MatchAs(None, None)), None, others),
        ]
        rewritten = at(first, ast.Match(self._attempt(first, region, writer), cases))
        return self._beside_plain(region, block, rewritten) if is_counted else rewritten
