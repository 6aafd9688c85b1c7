"""The extension for IPython."""

import pytest
from support import run_python
from support.commands import REPORTING, TOTAL, lines_of, write

pytest.importorskip("IPython")
IPYTHON = ("-m", "IPython", "--HistoryManager.enabled=False")


def test_a_shell_that_has_the_extension_ends_quietly():
    assert not run_python("", *IPYTHON, "-c", "%load_ext fastmath").stderr


def test_a_notebook_in_a_real_kernel():
    manager = pytest.importorskip("jupyter_client.manager")
    pytest.importorskip("ipykernel")
    kernel, client = manager.start_new_kernel(kernel_name="python3")

    def run(cell):
        shown = []

        def note(message):
            content = message["content"]
            shown.append(
                content.get("text") or content.get("data", {}).get("text/plain") or content.get("evalue") or ""
            )

        client.execute_interactive(cell, output_hook=note, timeout=100)
        return "".join(shown)

    try:
        assert run("%load_ext fastmath") == ""
        assert run(REPORTING) == "__main__ True [3.]\n"
        assert run("x = np.ones(1_000_000)\nx[1:] = x[:-1] * 2 + 1") == ""
        assert run("x[:2] * 2 + 1") == "array([3., 7.])"
        assert "Wall time" in run("%time y = x * 2 + 1")
        assert "fused" in run("%%fastmath_profile\nfor _ in range(100):\n    y = np.sin(x) * 2 + 1")
        assert (
            run("from fastmath._accelerate import counters\nseen = []\ncounters.observe(lambda *x: seen.append(x[0]))")
            == ""
        )
        assert run("(x * 2 + 1)[:2], seen") == "(array([3., 7.]), ['fused'])"
        assert run("import fastmath\n@fastmath.accelerate\ndef g(x): return x * 2 + 1\ng(1)") == "3"
        assert run("%unload_ext fastmath") == ""
        assert run(REPORTING) == "__main__ False [3.]\n"
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


CELL = """
%load_ext fastmath
import multiprocessing, work
def report():
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        print(pool.apply(work.total))
report()
%unload_ext fastmath
report()
"""


@pytest.mark.parametrize(("disable", "wanted"), [("0", ["1.0", "0.0"]), ("1", ["0.0", "0.0"])])
def test_workers_are_accelerated_while_the_extension_is_loaded(tmp_path, disable, wanted):
    write(tmp_path, {"work.py": TOTAL})
    assert lines_of(tmp_path, *IPYTHON, "-c", CELL, FASTMATH_DISABLE=disable) == wanted
