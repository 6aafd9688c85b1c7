"""Seeded random NumPy programs.

A program is the source of a module. It finds its inputs among its globals, notes its side effects in `log`, and leaves
its variables in `result`. To read one, run ``print(program(seed))``.
"""

import random
import re
import textwrap

from .grammar import EXACT, INEXACT, LEAVES, PRELUDE, SENSITIVE, VARIABLES

_FIELD = re.compile(r"\{([^{}]*)\}")
_NAMES = ", ".join("".join(VARIABLES.values()))
_SLICES = [("[1:]", "[:-1]"), ("[..., 1:]", "[..., :-1]")]
_IMPORTS = {
    "exact": "import numpy as np",
    "inexact": "import numpy as np\nfrom scipy import special",
    "calls": "import fastmath as np\nfrom fastmath import special\n"
    "def in_place(function, x, y):\n    return function(x, y, out=x)",
}


def program(seed, style="exact"):
    """The source of a program.

    An "exact" one has only operations whose bits are NumPy's. An "inexact" one has others too, and "calls" is that same
    program with a plain call of fastmath's for each of those.
    """
    return _Writer(seed, style).module()


class _Writer:
    def __init__(self, seed, style):
        self.draw, self.style = random.Random(seed), style
        more = SENSITIVE if style == "exact" else INEXACT
        self.grammar = {symbol: forms | more.get(symbol, {}) for symbol, forms in EXACT.items()}
        self.home = self.draw.choices(["module", "function", "method"], [3, 6, 1])[0]
        #: How many more levels of expressions, and of blocks, may be opened.
        self.depth, self.nesting = 0, 2
        #: Those that the operands of the present stencil choose from.
        self.slices = ()

    def module(self):
        body = self.block(self.draw.randint(4, 9))
        ending = self.fill(f"{_NAMES}, plain.held, table['held'], spy.held, {{float}}")
        if "rebind()" in body + ending:
            body = self.fill("def rebind():\n    {outer} a\n    a = b\n    return 2\n") + body
        suite = _indented(f"{body}\nreturn {ending}")
        main = {
            "module": f"{body}\nresult = {ending}",
            "function": f"def f({_NAMES}):\n{suite}\nresult = f({_NAMES})",
            "method": f"class Model:\n    def f(self, {_NAMES}):\n{_indented(suite)}\nresult = Model().f({_NAMES})",
        }
        return f"import sys, warnings\n{_IMPORTS[self.style]}\n{PRELUDE}{main[self.home]}\n"

    def block(self, length):
        statements = []
        for _ in range(length):
            is_compound = self.nesting > 0 and self.draw.random() < 0.15
            self.depth = self.draw.randint(1, 3)
            statements.append(self.expand("compound" if is_compound else "statement"))
        return "\n".join(statements)

    def expand(self, symbol):
        if symbol == "broadcast" and self.slices:
            symbol = "number"
        is_array = symbol in LEAVES
        is_leaf = is_array and (self.depth <= 0 or self.draw.random() < 0.1)
        forms = (LEAVES if is_leaf else self.grammar)[symbol]
        (form,) = self.draw.choices(list(forms), list(forms.values()))
        written, by_calls = form if type(form) is tuple else (form, None)
        if is_array:
            self.depth -= 1
        text = self.fill(written.replace("{same}", f"{{{symbol}}}"), by_calls if self.style == "calls" else None)
        if is_array:
            self.depth += 1
        return text

    def fill(self, form, by_calls=None):
        x, y = self.draw.sample(VARIABLES["float"], 2)
        slices, fields = self.draw.choice(_SLICES), []

        def replace(match):
            text = {"x": x, "y": y}.get(match[1]) or self.field(match[1], slices)
            fields.append(text)
            indent = re.match(" *", form[: match.start()].rpartition("\n")[2])[0]
            return text.replace("\n", f"\n{indent}")

        text = _FIELD.sub(replace, form)
        return by_calls.format(*fields) if by_calls else text

    def field(self, name, slices):
        match name:
            case "block":
                self.nesting -= 1
                text = self.block(self.draw.randint(1, 3))
                self.nesting += 1
                return text
            case "stencil":
                self.slices = slices
                text = self.expand("float")
                self.slices = ()
                return text
            case "rest":
                return self.draw.choice(slices)
            case "part":
                return self.draw.choice(self.slices) if self.slices else ""
            case "outer":
                return "global" if self.home == "module" else "nonlocal"
            case "break":
                return "\n       " if self.draw.random() < 0.15 else ""
        return self.draw.choice(name.split("|")) if "|" in name else self.expand(name)


def _indented(text):
    return textwrap.indent(text, "    ")
