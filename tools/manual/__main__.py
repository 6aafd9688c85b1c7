"""Run the Python examples of README.md and docs/, and build the manual's HTML. A warning from either is a failure."""

import argparse
import sys
from pathlib import Path

from .. import ROOT
from .examples import examples_pass

DOCS, BUILD = ROOT / "docs", ROOT / "build" / "manual"


def html_builds() -> bool:
    from sphinx.cmd.build import build_main

    # From scratch, because Sphinx does not repeat the warnings of a page that it has cached.
    if build_main(["--fail-on-warning", "--nitpicky", "--fresh-env", "--quiet", str(DOCS), str(BUILD)]):
        return False
    print(f"The manual is at {BUILD / 'index.html'}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="run only the examples of these, and build nothing")
    pages = [page.resolve() for page in parser.parse_args().pages]
    if missing := [page for page in pages if not page.is_file()]:
        parser.error(f"there is no page {missing[0]}")
    passed = examples_pass(pages or [ROOT / "README.md", *sorted(DOCS.glob("*.md"))])
    if not pages:
        passed &= html_builds()
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
