"""Runs a folder of files under `python` and under the command."""

import subprocess
import sys
import textwrap

from . import inherited_environment

RUN = ("-m", "fastmath", "run")


def write(folder, files):
    """Text is dedented, and bytes are written as they are. A function is given the path to make."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())


def python_in(folder, *words, stdin="", **environment):
    """Its output, its errors and its exit status, with none of the variables that limit threads except those given."""
    done = subprocess.run(
        [sys.executable, *words],
        cwd=folder,
        env=inherited_environment() | environment,
        input=stdin,
        capture_output=True,
        text=True,
        errors="backslashreplace",
        timeout=120,
    )
    return done.stdout, done.stderr, done.returncode


def lines_of(folder, *words, **environment):
    """What a program prints, which must end well and quietly."""
    printed, errors, status = python_in(folder, *words, **environment)
    assert (errors, status) == ("", 0), errors
    return printed.splitlines()


#: A module that prints its name, and whether its function was rewritten.
REPORTING = """
import numpy as np
from fastmath._core.originals import original_of
def f(x): return x * 2 + 1
print(__name__, original_of(f.__code__) is not f.__code__, f(np.ones(1)))
"""
#: A function that gives 1 if it was rewritten, and otherwise 0.
TOTAL = "def total():\n    import numpy as np\n    return float((np.array([1e100, 1, -1e100]) * 1).sum())\n"
