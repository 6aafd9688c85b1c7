"""The command line: it shows the configuration, times fastmath beside NumPy, or runs a program accelerated."""

# A module of the user's can hide one of the standard library's from this file, so it imports none that is not built in.
import sys

from ._dropin import command


def main() -> None:
    name = "python -m fastmath" if __name__ == "__main__" else "fastmath"
    if sys.argv[1:2] == ["run"]:
        command.run(name, sys.argv[2:])
    else:
        import numpy  # noqa: F401  (it loads the rest of the package)

        from ._bench.command import report

        report(name)


if __name__ == "__main__":
    main()
