"""Accelerates the cells of an IPython shell, and profiles them."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator
from types import CodeType
from typing import Any

from .linking import link
from .profiling import Profile
from .rewriter.compiling import rewrite


@contextlib.contextmanager
def accelerate_cells(shell: Any) -> Iterator[None]:
    plain = type(shell.compile)

    def compile_cell(self: Any, source: Any, *arguments: Any, **keywords: Any) -> CodeType:
        def compile_tree(tree: Any) -> CodeType:
            return plain.__call__(self, tree, *arguments, **keywords)  # type: ignore[no-any-return]

        is_statements = isinstance(source, (ast.Module, ast.Interactive))
        return link(rewrite(source, compile_tree, shell.user_ns)) if is_statements else compile_tree(source)

    # Cells, %time and %timeit all come through here. An AST transformer could not give the code its constants.
    shell.compile.__class__ = type(plain.__name__, (plain,), {"__call__": compile_cell})
    yield
    shell.compile.__class__ = plain


def register_magics(shell: Any) -> None:
    def fastmath_profile(line: str, cell: str) -> None:
        """Run the cell, and list the lines that took the time."""
        with Profile() as profile:
            shell.run_cell(cell)
        print(profile)

    shell.register_magic_function(fastmath_profile, "cell")
