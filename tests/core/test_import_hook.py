"""`when_imported`."""

import importlib.util
import sys
import zipfile

import pytest

from fastmath._core.import_hook import when_imported


@pytest.fixture
def name(request, tmp_path, monkeypatch):
    """Of a module in a zip archive, whose loader serves another module too."""
    name = request.node.name
    with zipfile.ZipFile(tmp_path / "modules.zip", "w") as archive:
        archive.writestr(f"{name}.py", f"import {name}_part\nseen = []")
        archive.writestr(f"{name}_part.py", "")
    monkeypatch.syspath_prepend(tmp_path / "modules.zip")
    yield name
    del sys.modules[name], sys.modules[f"{name}_part"]


def test_actions_run_once_in_order_after_the_module(name):
    for k in range(3):
        when_imported(name, lambda module, k=k: module.seen.append(k))
    assert importlib.util.find_spec(name).loader.is_package(name) is False
    module = importlib.import_module(name)
    when_imported(name, lambda module: module.seen.append("late"))
    assert module.seen == [0, 1, 2, "late"]
    assert module.__loader__ is module.__spec__.loader is sys.modules[f"{name}_part"].__loader__


def test_a_module_that_is_loaded_lazily_is_acted_on_when_it_runs(name):
    calls = []
    when_imported(name, calls.append)
    spec = importlib.util.find_spec(name)
    spec.loader = importlib.util.LazyLoader(spec.loader)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert not calls
    assert (module.seen, calls) == ([], [module])
