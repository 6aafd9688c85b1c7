"""Accelerates modules as they are imported. Their rewritten code is never written to a cache."""

from __future__ import annotations

import ast
import functools
import os
import site
import sys
import sysconfig
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Self

from .compiling import accelerated

_NEVER = ("numpy", "fastmath")


def code_of_file(source: bytes, path: str) -> CodeType:
    compile_tree = functools.partial(compile, filename=path, mode="exec", dont_inherit=True)
    # Not by `ast.parse`, whose frame would be in the traceback of a SyntaxError.
    return accelerated(compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True), compile_tree, {})  # type: ignore[arg-type]


def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return tuple(os.path.realpath(x) + os.sep for x in (*folders, *site.getsitepackages(), site.getusersitepackages()))


# Before any hook is in place, because `sysconfig` imports a module to answer.
_LIBRARY_FOLDERS = _library_folders()


def is_users(path: str) -> bool:
    """Whether it is outside the standard library and the installed packages."""
    path = os.path.realpath(path)
    return not path.startswith(_LIBRARY_FOLDERS) and not {"site-packages", "dist-packages"} & {*path.split(os.sep)}


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        path = self.get_filename(fullname)
        return code_of_file(self.get_data(path), path)


class ImportHook:
    """One call of `accelerate_imports`. Leaving its ``with`` block ends it."""

    def __init__(self, packages: Sequence[str]) -> None:
        self._prefixes = tuple(f"{name}." for name in packages)
        sys.meta_path.insert(0, self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """It leaves the finding to the others, and a module alone if one of those has a loader of its own."""
        if name.partition(".")[0] in _NEVER:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        spec = next(filter(None, (x.find_spec(name, path, target) for x in later if hasattr(x, "find_spec"))), None)
        loader = spec and spec.loader
        if type(loader) is SourceFileLoader and (f"{name}.".startswith(self._prefixes) or is_users(loader.path)):
            loader.__class__ = _Loader
        return spec
