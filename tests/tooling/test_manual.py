"""The runner of the manual's examples fails when it should."""

import textwrap

import pytest

pytest.importorskip("markdown_it")

from tools.manual import examples


def outcome_of(folder, *blocks, language="python"):
    page = folder / "page.md"
    page.write_text("".join("- Text\n\n" + textwrap.indent(f"```{language}\n{x}\n```\n", "  ") for x in blocks))
    return examples.run_page(page)


def test_the_blocks_of_a_page_share_their_names(tmp_path):
    assert outcome_of(tmp_path, "x = np.array([8.0])", ">>> y = fm.log2(x)", ">>> y\narray([3.])") == (3, 0, [])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (">>> fm.log2([8.0])\narray([4.])", "array([3.])"),
        (">>> fm.log(0.0)\nnp.float64(-inf)", "RuntimeWarning"),
        ("fm.log(0.0)", "RuntimeWarning"),
        ("fm.log(x)", "NameError"),
        ("fm.log(", "SyntaxError"),
    ],
)
def test_a_wrong_example_is_reported_with_its_line(tmp_path, source, cause):
    (report,) = outcome_of(tmp_path, source).failures
    assert cause in report
    assert 'page.md", line 4' in report


def test_a_doctest_runs_whatever_language_it_names(tmp_path):
    assert outcome_of(tmp_path, ">>> 1 + 1\n3", language="text").failures


def test_only_a_block_that_imports_cupy_is_skipped_without_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "has_gpu", lambda: False)
    assert outcome_of(tmp_path, ">>> import cupy\n>>> 1 / 0", "x = 1  # not for cupy") == (1, 1, [])
