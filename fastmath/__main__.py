"""The command line: it shows the configuration, times fastmath beside NumPy, or runs a script accelerated."""

import argparse
import importlib.util
import os
import signal
import warnings

from ._bench import functions, overview, timing
from ._dropin import script
from ._functions.config import show_config


def _main() -> None:
    parser = argparse.ArgumentParser("python -m fastmath", description="With no command, show the configuration.")
    commands = parser.add_subparsers(dest="command")
    bench = commands.add_parser("bench", help="print speed and error beside NumPy's")
    bench.add_argument("functions", nargs="*", help="default: one screen of the commonest work")
    bench.add_argument("--all", action="store_true", help="every function that NumPy has too")
    bench.add_argument("--size", type=int, help=f"elements (default for --all or names: {timing.IN_CACHE})")
    run = commands.add_parser(
        "run",
        usage="%(prog)s [options] [-m] script [args ...]",
        help="run a NumPy program faster, with no change to it",
    )
    rewriting = run.add_mutually_exclusive_group()
    rewriting.add_argument(
        "--include", action="append", default=[], metavar="PACKAGE", help="accelerate this installed package too"
    )
    rewriting.add_argument("--no-rewrite", action="store_true", help="only put our loops inside NumPy's ufuncs")
    run.add_argument("--profile", action="store_true", help="at the end, list the lines that took the time, and why")
    run.add_argument("-m", action="store_true", dest="is_module", help="the script is a module, as for `python -m`")
    run.add_argument("words", nargs=argparse.REMAINDER, metavar="script [args ...]", help="as Python takes them")
    arguments = parser.parse_args()
    if arguments.command == "run":
        if not arguments.words:
            run.error("name the script to run")
        target, *rest = arguments.words
        if not arguments.is_module and not os.path.exists(target):
            run.error(f"no such file: {target!r}")
        if missing := [x for x in arguments.include if not (x and importlib.util.find_spec(x.partition(".")[0]))]:
            run.error(f"no such package: {missing[0]!r}")
        script.run(
            target, rest, arguments.is_module, None if arguments.no_rewrite else arguments.include, arguments.profile
        )
        return
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when piped into `head`
    if arguments.command is None:
        warnings.filterwarnings("ignore", "Install `pyyaml`")  # NumPy's, which then prints JSON
        show_config()
        return
    known = functions.comparable()
    if unknown := [name for name in arguments.functions if name not in known]:
        bench.error(f"unknown function {unknown[0]!r}: choose from {', '.join(known)}")
    if arguments.size is not None and arguments.size < 1:
        bench.error("--size must be at least 1")
    if arguments.all and arguments.functions:
        bench.error("give --all or the names of functions, and not both")
    if arguments.all or arguments.functions:
        functions.run(arguments.functions or known, arguments.size or timing.IN_CACHE)
    else:
        overview.run(arguments.size)


if __name__ == "__main__":
    _main()
