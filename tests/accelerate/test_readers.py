"""What reads bytecode gets the plain code, and the function stays accelerated for Python."""

import importlib.util
import io
import marshal
import types

import numpy as np
import pytest
from support import assert_same_bits, run_python
from support.accelerated import code_of, namespace_of

from fastmath._core.originals import is_rewritten, original_of

#: Its exact sum is 1. Added in order, it is 0.
CANCELLING = np.array([1e100, 1, -1e100])
TOTAL = "def total(x):\n    return (x * 1).sum()\n"


def test_a_process_that_rewrites_nothing_is_untouched():
    run_python("""
        import marshal, sys, types, fastmath as fm
        fm.fuse(lambda x: fm.log(x) + 1)(fm.ones(3))
        assert type(marshal.dumps) is types.BuiltinFunctionType and "fastmath._accelerate.readers" not in sys.modules
    """)


def test_what_a_library_changes_in_the_code_carries_over():
    source = "def wait(x):\n    yield (x * 1).sum()"
    ours, plain = (types.coroutine(namespace_of(source, way)["wait"]).__code__ for way in (True, False))
    assert is_rewritten(ours)
    assert original_of(ours.replace(co_name="other")) == plain.replace(co_name="other")


# marshal


@pytest.mark.parametrize(
    "holder", [lambda x: x, lambda x: (1, [x]), lambda x: {"f": x, x: None}, lambda x: [{x}, frozenset([x])]]
)
def test_marshal_writes_the_plain_code(holder):
    ours, plain = code_of(TOTAL, True), code_of(TOTAL, False)
    assert is_rewritten(ours)
    assert marshal.loads(marshal.dumps(holder(ours))) == holder(plain)
    marshal.dump(holder(ours), file := io.BytesIO(), marshal.version)
    assert marshal.loads(file.getvalue()) == holder(plain)


def test_marshal_refuses_what_it_did():
    ours, cycle = code_of(TOTAL, True), [object()]
    cycle.append(cycle)
    for value in object(), [ours, object()], cycle:
        with pytest.raises(ValueError, match="unmarshallable") as caught:
            marshal.dumps(value)
        assert not caught.value.__context__ or caught.value.__suppress_context__


def test_joblib_knows_a_function_without_source_again(tmp_path):
    memory = pytest.importorskip("joblib").Memory(tmp_path, verbose=0)
    first, again = (memory.cache(namespace_of(TOTAL, True)["total"]) for _ in range(2))
    assert first(CANCELLING) == 1
    assert again.check_call_in_cache(CANCELLING)


# Numba

NUMBA_CASES = {
    "njit": "def f(x):\n return (x * 1).sum()\ng = numba.njit(f)",
    "parallel": """
def f(x):
    y = x * 2
    for i in numba.prange(x.size):
        y[i] += np.sqrt(x[i] ** 4)
    return y
g = numba.njit(parallel=True)(f)
""",
    "vectorize": "def f(x):\n return x * 2 + np.sqrt(x * x)\ng = numba.vectorize(f)",
    "guvectorize": """
def f(x, out):
    out[:] = x * 2 + 1
g = numba.guvectorize(["f8[:], f8[:]"], "(n)->(n)")(f)
""",
    "stencil": """
def f(x):
    return x[-1] * 2 + x[1]
kernel = numba.stencil(f)
g = numba.njit(lambda x: kernel(x))
""",
    "jitclass": """
class Scaled:
    k: float
    def __init__(self, k):
        self.k = k
    def apply(self, x):
        return x * self.k + 1
f, g = Scaled.apply, numba.experimental.jitclass(Scaled)(3.0).apply
""",
    "inline": """
def f(x):
    return x * 2 + 1
inlined = numba.njit(inline="always")(f)
g = numba.njit(lambda x: inlined(x) * 3)
""",
    "overload": """
@numba.extending.register_jitable
def f(x):
    return x * 2 + 1
g = numba.njit(lambda x: f(x) * 3)
""",
    "closures": """
def make(k):
    def f(x):
        y = x * 2
        z = y + k
        def inner(v):
            return v * z + y
        return inner(x) + np.array([i * k + z[i] for i in range(x.size)])
    return f
f = make(3.0)
g = numba.njit(f)
""",
    "recursion": """
def f(x):
    if x.sum() > 50:
        return x.sum()
    return g(x * 2) + 1
g = numba.njit(f)
""",
    "objmode": """
def f(x):
    with numba.objmode(y="f8[:]"):
        y = x * 2 + 1
    return y * 3
g = numba.njit(f)
""",
}


@pytest.mark.parametrize("case", NUMBA_CASES)
def test_numba_compiles_the_plain_code(case):
    numba = pytest.importorskip("numba")
    x = CANCELLING if case == "njit" else np.arange(5.0)
    ours, plain = (namespace_of(NUMBA_CASES[case], way, numba=numba, __name__=__name__) for way in (True, False))
    assert_same_bits(ours["g"](x), plain["g"](x))
    assert is_rewritten(ours["f"].__code__)
    if case == "njit":
        assert ours["g"].py_func is ours["f"]
        assert (ours["g"](x), ours["f"](x)) == (0, 1)


def test_numba_shares_its_cache_with_plain_python(tmp_path):
    numba = pytest.importorskip("numba")
    from fastmath._accelerate.caching import code_of_text

    (path := tmp_path / "cached.py").write_text(TOTAL)
    hits = []
    for code in code_of_text(path.read_bytes(), str(path)), compile(TOTAL, path, "exec"):
        exec(code, found := {"__name__": __name__})
        compiled = numba.njit(cache=True)(found["total"])
        assert compiled(CANCELLING) == 0
        hits.append(compiled.stats.cache_hits.total())
    assert hits == [0, 1]


def test_numba_cuda_compiles_the_plain_code():
    if not importlib.util.find_spec("numba_cuda"):
        pytest.skip("needs numba-cuda")
    from numba import cuda, float32

    source = """
        def make(k):
            def kernel(x, y):
                i = cuda.grid(1)
                def scaled(v):
                    return v * k + x[i]
                y[i] += scaled(x[i]) ** 3
            return kernel
    """
    kernel = namespace_of(source, True, cuda=cuda)["make"](2)
    ptx, _ = cuda.compile_ptx(kernel, (float32[:], float32[:]), device=False, abi="numba", cc=(9, 0))
    assert ".entry" in ptx
    assert is_rewritten(kernel.__code__)


# PyTorch

TORCH_CASES = {
    "function": "def f(x):\n y = x * 2\n z = y ** 3 + 1\n return z.sum() * y",
    "helper": "def helper(x, k=2):\n return x * k + 1\ndef f(x):\n return helper(x) * helper(x, 3)",
    "module": """
class Scale(torch.nn.Module):
    def forward(self, x):
        return x * 2 + 1
class Net(Scale):
    def __init__(self):
        super().__init__()
        self.inner, self.weight = Scale(), torch.nn.Parameter(torch.ones(3))
    def shifted(self, x):
        return x - self.weight * 2
    def forward(self, x):
        x = super().forward(x) * 3
        x[1:] += x[:-1] * 2
        return self.shifted(self.inner(x) / 2)
f = Net()
""",
    "closures": """
def make(k, shift):
    def f(x):
        y = x * k
        def inner(v):
            return v * y + shift
        return inner(x) + (lambda v: v * k)(y)
    return f
f = make(3, torch.ones(3))
""",
    "comprehensions": """
def powers(x):
    for i in range(2):
        yield x * i + 1
def f(x):
    for _ in range(2):
        x = torch.stack([x * k + 1 for k in range(3)]).sum(0) + sum(y * 2 for y in powers(x))
    return x
""",
    "autograd function": """
class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2 + 1
    @staticmethod
    def backward(ctx, dy):
        return dy * 2
w = torch.ones(3, requires_grad=True)
def f(x):
    return Twice.apply(x * w)
""",
    "breaks": """
def helper(x):
    y = x * 2
    torch._dynamo.graph_break()
    return y * x + 1
def f(x):
    y = x * 3 + 1
    if y.sum() > 0:
        y = helper(y) * 2
    return y - x
""",
    "a break in a loop": """
def helper(x):
    return x * 2 + 1
def f(x):
    for _ in range(2):
        x = helper(x) * 2 + float((np.ones(300_000) * 2 + 1).sum())
        torch._dynamo.graph_break()
    return x
""",
}


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    yield torch
    torch.compiler.reset()


def recording(graphs):
    """The backend "eager", which also lists the operations of each graph."""

    def backend(graph, _):
        graphs.append([(node.op, str(node.target)) for node in graph.graph.nodes if node.op.startswith("call_")])
        return graph.forward

    return backend


@pytest.mark.filterwarnings("ignore:.*should not be instantiated:DeprecationWarning")
@pytest.mark.parametrize("case", TORCH_CASES)
def test_torch_compiles_the_same_graphs_as_often(torch, case):
    seen = []
    for is_accelerated in True, False:
        torch.compiler.reset()
        f, graphs = namespace_of(TORCH_CASES[case], is_accelerated, torch=torch)["f"], []
        compiled = torch.compile(f, backend=recording(graphs), fullgraph="break" not in case)
        seen.append(([compiled(torch.arange(3.0) + i).tolist() for i in range(3)], graphs))
        assert is_rewritten(getattr(f, "forward", f).__code__) == is_accelerated
    assert seen[0] == seen[1]
    assert seen[0][1]


def test_torchs_guards_see_a_changed_cell_and_a_changed_helper(torch):
    found = namespace_of(TORCH_CASES["closures"] + TORCH_CASES["helper"], True, torch=torch)
    x = torch.arange(3.0)
    for k in 2, 5:
        f = found["make"](k, x)
        assert torch.compile(f, backend="eager", fullgraph=True)(x).equal(f(x))
    compiled = torch.compile(found["f"], backend="eager", fullgraph=True)
    assert compiled(x).tolist() == [1, 12, 35]
    found["helper"] = namespace_of("def helper(x, k=2):\n return x * k", True)["helper"]
    assert compiled(x).tolist() == [0, 6, 24]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    "capture",
    [
        lambda torch, net, x: torch.export.export(net, (x,), strict=True).module(),
        lambda torch, net, x: torch.export.export(net, (x,), strict=False).module(),
        lambda torch, net, x: torch.fx.symbolic_trace(net),
        lambda torch, net, x: torch.jit.trace(net, x),
    ],
    ids=["strict export", "export", "fx", "jit"],
)
def test_torchs_other_ways_to_capture(torch, capture):
    source = "class Net(torch.nn.Module):\n def forward(self, x):\n  y = x * 2\n  z = y ** 3 + 1\n  return z.sum() * y"
    captured = capture(torch, namespace_of(source, True, torch=torch)["Net"](), torch.ones(3))
    assert captured(torch.arange(3.0)).tolist() == [0, 150, 300]
