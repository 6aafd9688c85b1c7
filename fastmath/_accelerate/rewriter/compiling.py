"""From a tree to rewritten code that is ready to be linked."""

from __future__ import annotations

import ast
import collections
import functools
import itertools
from collections.abc import Callable, Container, Iterator, Mapping
from types import CodeType
from typing import Any

from ..filters import compiling_quietly
from ..linking import Symbol, Unlinked
from .rewriting import Rewriter
from .spellings import Names
from .trees import Constants, changed


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from nested_code(constant)


def place_of(code: CodeType) -> tuple[str, int]:
    return code.co_qualname, code.co_firstlineno


class _Originals:
    """Finds the code that some rewritten code would have been."""

    def __init__(self, module: CodeType) -> None:
        self._by_place = collections.defaultdict(list)
        for code in nested_code(module):
            self._by_place[place_of(code)].append(code)
        #: Lambdas and comprehensions on one line are told apart by the spans of source that only they have.
        self._by_span: dict[Any, CodeType | None] = {}
        for place, namesakes in self._by_place.items():
            for code in namesakes if len(namesakes) > 1 else ():
                for span in set(code.co_positions()):
                    self._by_span[place, span] = code if self._by_span.get((place, span), code) == code else None

    def of(self, code: CodeType) -> CodeType | None:
        """None for code that never runs, which the compiler may have dropped, or that cannot be told."""
        namesakes = self._by_place[place := place_of(code)]
        if len(namesakes) == 1:
            return namesakes[0]
        found = (self._by_span.get((place, span)) for span in code.co_positions())
        return next(filter(None, found), namesakes[0] if namesakes else None)


def _rewritten(statements: list[ast.stmt], names: Names, constants: Constants) -> list[ast.stmt]:
    try:
        return Rewriter(statements, names, constants).rewritten()
    except RecursionError:  # a formula of some hundred terms, with no brackets
        if len(statements) == 1:
            return statements
    return [new for x in statements for new in _rewritten([x], names, constants)]


def _top_level(
    statements: list[ast.stmt], names: Names, constants: Constants, only: Container[ast.stmt] | None
) -> Iterator[ast.stmt]:
    """Consecutive assignments are rewritten together, and any other statement by itself."""

    def group_of(x: ast.stmt) -> object:
        return None if only is not None and x not in only else isinstance(x, (ast.Assign, ast.AugAssign)) or x

    for key, group in itertools.groupby(statements, group_of):
        together = [*group]
        yield from together if key is None else _rewritten(together, names, constants)


def rewrite(
    tree: ast.Module | ast.Interactive,
    compile_tree: Callable[[Any], CodeType],
    namespace: Mapping[str, Any],
    only: Container[ast.stmt] | None = None,
    names: Names | None = None,
) -> Unlinked:
    """`namespace` has the global names that are known already. With `only`, the other statements are left alone."""
    original, constants = compile_tree(tree), Constants(isinstance(tree, ast.Interactive))
    names = (names or Names(tree)).within(namespace)
    body = [*_top_level(tree.body, names, constants, only)]
    try:
        with compiling_quietly():
            code = compile_tree(changed(tree, body=body))
    except RecursionError:
        return original, original, (), ()
    originals = _Originals(original)

    def unlinked(code: CodeType) -> Unlinked:
        symbols: list[tuple[int, Symbol]] = []
        for index, x in enumerate(code.co_consts):
            if type(x) is CodeType and any((nested := unlinked(x))[2:]):
                symbols.append((index, ("code", nested)))
            elif type(x) is str and x in constants.symbols:
                symbols.append((index, constants.symbols[x]))
        forms = constants.bodies.get((code.co_name, code.co_firstlineno), ())
        plain = originals.of(code) if symbols or any(forms[1:]) else None
        return (code, plain, tuple(symbols), forms) if plain else (code, code, (), ())

    return unlinked(code)


def rewrite_file(source: str | bytes, path: str, **keywords: Any) -> Unlinked:
    """`keywords` are for `compile`."""
    compile_file = functools.partial(compile, filename=path, mode="exec", dont_inherit=True, **keywords)
    try:
        return rewrite(compile_file(source, flags=ast.PyCF_ONLY_AST), compile_file, {})  # type: ignore[arg-type]
    except SyntaxError as error:
        error.__traceback__ = None
        raise
    except RecursionError:  # Python compiles deeper formulas from text than from a tree
        pass
    plain = compile_file(source)
    return plain, plain, (), ()
