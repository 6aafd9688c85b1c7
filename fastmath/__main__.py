"""`python -m fastmath` shows the configuration, and `python -m fastmath bench` races NumPy."""

import argparse
import signal
import warnings

from ._bench import quick, timing
from ._config import show_config


def _main() -> None:
    parser = argparse.ArgumentParser("python -m fastmath", description="With no command, show the configuration.")
    bench = parser.add_subparsers(dest="command").add_parser("bench", help="print speed and error beside NumPy's")
    bench.add_argument("functions", nargs="*", help="default: all that NumPy has too")
    bench.add_argument("--size", type=int, default=timing.IN_CACHE, help="elements (default: %(default)s)")
    arguments = parser.parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when piped into `head`
    if arguments.command is None:
        warnings.filterwarnings("ignore", "Install `pyyaml`")  # NumPy's, which then prints JSON
        show_config()
        return
    known = quick.comparable()
    if unknown := [name for name in arguments.functions if name not in known]:
        bench.error(f"unknown function {unknown[0]!r}: choose from {', '.join(known)}")
    if arguments.size < 1:
        bench.error("--size must be at least 1")
    quick.run(arguments.functions or known, arguments.size)


if __name__ == "__main__":
    _main()
