"""The stand-in for CuPy against CuPy's own host code, which runs with no GPU on arrays over made-up memory."""

import itertools
import sys

import numpy as np
import pytest
from support import emulated_cupy
from support.nvrtc import ptx_of, require_nvrtc, source_of

import fastmath as fm
from fastmath._backends.cuda.kernels import OPTIONS, elementwise_kernel
from fastmath._core.layouts import may_overlap

pytestmark = pytest.mark.nvrtc
SHAPE = (4, 6)
VIEWS = [
    lambda xp, x: x,
    lambda xp, x: x[1:],
    lambda xp, x: x[:1],
    lambda xp, x: x[::-1, ::2],
    lambda xp, x: x[3, 5],
    lambda xp, x: x[:0],
    lambda xp, x: x.T,
    lambda xp, x: x.transpose([1, 0])[2:3],
    lambda xp, x: x.reshape(-1)[7:],
    lambda xp, x: xp.broadcast_to(x[2], (3, 6)),
]


@pytest.fixture
def cupy():
    return require_nvrtc()


def imported(cupy, view=None):
    """As DLPack makes one: an allocation of its own, which starts at the first element."""
    address, shape, strides = (1 << 40, SHAPE, None) if view is None else (view.data.ptr, view.shape, view.strides)
    memory = cupy.cuda.UnownedMemory(address, 0 if strides else 1 << 20, None, 0)
    return cupy.ndarray(shape, "f4", cupy.cuda.MemoryPointer(memory, 0), strides)


def outcome(call):
    try:
        call()
    except (TypeError, ValueError) as error:
        return type(error)
    return None


@pytest.mark.parametrize("view", VIEWS)
def test_views_lie_alike(cupy, view):
    def facts(xp, x):
        y = view(xp, x)
        steps = [stride for stride, length in zip(y.strides, y.shape, strict=True) if length > 1]
        return y.shape, steps, y.size and y.data.ptr - x.data.ptr, y.flags.c_contiguous, y.flags.f_contiguous

    assert facts(emulated_cupy, emulated_cupy.empty(SHAPE, "f4")) == facts(cupy, imported(cupy))


def test_cupy_misses_overlap_between_imports_and_we_do_not(cupy):
    ours, missed = emulated_cupy.empty(SHAPE, "f4"), 0
    for views in itertools.product(VIEWS, repeat=2):
        real = [imported(cupy, view(cupy, imported(cupy))) for view in views]
        emulated = [emulated_cupy.from_dlpack(view(emulated_cupy, ours)) for view in views]
        assert emulated_cupy.may_share_memory(*emulated) == cupy.may_share_memory(*real)
        assert may_overlap(*real) == np.may_share_memory(*(x._host for x in emulated))
        missed += may_overlap(*real) and not cupy.may_share_memory(*real)
    assert missed


@pytest.mark.parametrize("keywords", [{"where": False}, {"order": "C"}, {"subok": True}, {"signature": "ff->f"}])
def test_ufuncs_refuse_the_same_keywords(cupy, keywords):
    for x in (imported(cupy), emulated_cupy.empty(SHAPE, "f4")):
        with pytest.raises(TypeError, match="Wrong arguments"):
            np.add(x, x, out=x, **keywords)
        with pytest.raises(TypeError, match="Implicit conversion"):
            np.asarray(x)


@pytest.mark.parametrize(
    ("name", "inputs", "dtype"),
    [("f", "float32 x", "f4"), ("<lambda>", "float32 x", "f4"), ("f", "float32 i", "f4"), ("f", "float32 x", "f8")],
)
def test_kernels_refuse_the_same_names_and_dtypes(cupy, name, inputs, dtype):
    def make(xp):
        return xp.ElementwiseKernel(inputs, "float32 y", "y = x", name, preamble="", options=(), no_return=True)

    theirs = outcome(lambda: make(cupy)._decide_params_type((np.dtype(dtype),), (np.dtype("f4"),)))
    assert outcome(lambda: make(emulated_cupy)(emulated_cupy.zeros(1, dtype), emulated_cupy.zeros(1, "f4"))) is theirs


def test_the_element_of_a_constant_0d_array_has_no_address(cupy, monkeypatch):
    body = "y[0] = *&as_stored<f32>(x[0])"
    kernel = elementwise_kernel("first", ["raw float32 x"], ["raw float32 y"], "y[0] = *&x[0]", "namespace fastmath {}")
    ptx_of(source_of(kernel), OPTIONS)
    with pytest.raises(Exception, match="lvalue"):
        ptx_of(source_of(kernel, dimensions=0), OPTIONS)
    monkeypatch.setitem(sys.modules, "cupy", emulated_cupy)
    kernel = elementwise_kernel("first", ["raw float32 x"], ["raw float32 y"], body, "")
    with pytest.raises(AssertionError, match="address of a temporary"):
        kernel(emulated_cupy.zeros((), "f4"), emulated_cupy.zeros((), "f4"), size=1)


def test_a_tensors_result_lies_in_memory_that_pytorch_allocated(cupy):
    """The CPU's memory stands for the GPU's. Nothing here reads it through CuPy."""
    torch = pytest.importorskip("torch")
    from fastmath._interop import torch as adapter

    with cupy.cuda.using_allocator(lambda size: adapter._allocate(cupy, torch.device("cpu"), size)):
        x = cupy.empty(SHAPE, "f4")
    x.data.mem.tensor.view(torch.float32)[:] = torch.arange(24)
    for view in (lambda x: x, lambda x: x.T, lambda x: x[1:, 2:], lambda x: x[3, 5]):
        result = adapter._to_tensor(view(x))
        assert result.untyped_storage().data_ptr() == x.data.mem.tensor.data_ptr()
        assert result.untyped_storage().resizable()  # which memory from DLPack is not
        assert result.tolist() == view(np.arange(24).reshape(SHAPE)).tolist()


def test_pytorchs_stream_is_adopted_with_no_warning(cupy):
    pytest.importorskip("torch")
    from fastmath._interop import torch as adapter

    assert [adapter._on_stream(cupy, handle).ptr for handle in (0, 1234)] == [0, 1234]


def test_our_launch_code_reads_real_arrays(cupy, monkeypatch):
    """All the way to the kernel's call, whose arguments CuPy then checks against its declarations."""
    launches, real = [], cupy.ElementwiseKernel

    class Recording(real):
        def __call__(self, *arguments, size=None):
            dtypes = [x.dtype if isinstance(x, cupy.ndarray) else None for x in arguments]
            self._decide_params_type(tuple(dtypes[: self.nin]), tuple(dtypes[self.nin :]))
            launches.append(self.name)

    monkeypatch.setattr(cupy, "ElementwiseKernel", Recording)
    monkeypatch.setattr(cupy.cuda.runtime, "getDevice", lambda: 0)
    function, x = fm.fuse(lambda x: fm.cbrt(x) * 0.123), imported(cupy)
    with fm.options(isa="scalar"), cupy.cuda.using_allocator(lambda size: imported(cupy).data):
        results = [function(view) for view in (x, x.T, x[:, ::2], x[0, 0])]
    assert launches == ["fastmath_fused_wide"] * 2 + ["fastmath_fused"] * 2
    assert [y.strides for y in results] == [(24, 4), (4, 24), (12, 4), ()]
