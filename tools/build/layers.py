"""Check that imports point one way. pyproject.toml lists the layers.

import-linter reads only Python, so it is given a copy in which each Cython and C++ file is a module of its imports.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import ROOT

_IMPORT = re.compile(r"^\s*(?:from (fastmath\S*) c?import \(?\s*(\w+)|c?import (fastmath\S*))", re.MULTILINE)
_INCLUDE = re.compile(r'(?:#include|extern from) "(?:\.\./)*(_\w+)/')


def _as_python(source: str) -> str:
    imports = [
        f"import {whole}" if whole else f"from {module} import {name}"
        for module, name, whole in _IMPORT.findall(source)
    ]
    return "\n".join([*imports, *(f"import fastmath.{package}" for package in _INCLUDE.findall(source))])


def check(package: Path) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(package, Path(folder, "fastmath"), ignore=shutil.ignore_patterns("*.so", "*.pyc")))
        for path in [x for x in copy.rglob("*") if x.suffix in (".pyx", ".pxd", ".hpp", ".cpp")]:
            path.with_name("__init__.py").touch()
            with path.with_suffix(".py").open("a") as module:
                print(_as_python(path.read_text(encoding="utf-8")), file=module)
        command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--config", ROOT / "pyproject.toml"]
        environment = os.environ | {"PYTHONPATH": folder}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


if __name__ == "__main__":
    if (done := check(ROOT / "fastmath")).returncode:
        sys.exit(done.stdout + done.stderr)
