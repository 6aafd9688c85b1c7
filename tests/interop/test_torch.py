import numpy as np
import pytest
from support import assert_same_bits
from support.interop import FUNCTIONS, X, Y, apply, both, centred, every_function, expected, kl
from support.places import find_gpu

import fastmath as fm

torch = pytest.importorskip("torch")
F = torch.nn.functional


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def put(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    if request.param == "cuda" and (obstacle := find_gpu().obstacle):
        pytest.skip(obstacle)
    return lambda x, **keywords: torch.tensor(x, device=request.param, **keywords)


@every_function
def test_tensors_go_in_and_come_out(name, put):
    x = put(X)
    result = apply(name, x, put(Y))
    assert (type(result), result.device) == (torch.Tensor, x.device)
    assert_same_bits(result.cpu().numpy(), expected(name))


def test_nothing_is_copied(put):
    memory = put([[1.0, 4], [9, 16]])
    view = memory.T[:1]
    assert fm.sqrt(view, out=view) is view
    assert memory.tolist() == [[1, 4], [3, 16]]
    assert fm.sqrt(memory.T).stride() == memory.T.stride()
    assert fm.sqrt(put([4.0, -1]), out=memory[0], where=put([True, False]), req="add").tolist() == [3, 4]


def test_scalars_halves_and_lazy_views(put):
    assert torch.equal(fm.sqrt(put(4.0)), put(2.0))
    assert torch.equal(fm.sqrt(put([4.0], dtype=torch.float16)), put([2.0], dtype=torch.float16))
    assert fm.positive(put([1 + 2j]).conj().imag).tolist() == [-2]
    pytest.importorskip("ml_dtypes")
    result = fm.sqrt(put([4.0], dtype=torch.bfloat16))
    assert (result.dtype, result.tolist()) == (torch.bfloat16, [2])


IN_TORCH = {
    "log": lambda x, y: x.log(),
    "add": torch.add,
    "power": torch.pow,
    "reflected": lambda x, y: 2 - x,
    "round": lambda x, y: x.round(decimals=2),
    "clip": lambda x, y: x.clamp(1, 2),
    "clip above": lambda x, y: x.clamp(max=2),
    "sigmoid": lambda x, y: x.sigmoid(),
    "softplus": lambda x, y: F.softplus(x, 2),
    "gelu": lambda x, y: F.gelu(x, approximate="tanh"),
    "fused": lambda x, y: x * (x / y).log() - x + y,
}


@pytest.mark.parametrize("name", IN_TORCH)
def test_gradients_are_pytorchs(name, put):
    x, y = (put(z, dtype=torch.float64, requires_grad=True) for z in (X.reshape(20, 30), Y[:30]))
    seed = put(Y.reshape(20, 30), dtype=torch.float64)
    result = FUNCTIONS[name](x, y, lambda function, *arguments, **keywords: function(*arguments, **keywords))
    assert "Fastmath" in result.grad_fn.name()
    actual, wanted = (
        torch.autograd.grad(z, (x, y), seed, materialize_grads=True) for z in (result, IN_TORCH[name](x, y))
    )
    torch.testing.assert_close(actual, wanted, rtol=1e-11, atol=1e-13)


def test_gradients_through_reductions_and_several_results(put):
    x, y = (put(z[:5], dtype=torch.float64, requires_grad=True) for z in (X, Y))
    assert torch.autograd.gradcheck(centred, x)
    assert torch.autograd.gradcheck(fm.fuse(lambda a, b: kl(a, b).sum()), (x, y))
    assert torch.autograd.gradcheck(lambda a, b: both(a, b)[0], (x, y))
    assert torch.autograd.gradcheck(lambda a: fm.where(a > 1, fm.power(-a, 2.0), y.detach()), x)
    assert not both(x, y)[1].requires_grad
    assert not fm.less(x, y).requires_grad
    assert fm.log(x, dtype=np.float32).requires_grad


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_fused_function_may_close_over_a_parameter(put, requires_grad):
    weight, x = put([2.0, 3], requires_grad=True), put([4.0, 9], requires_grad=requires_grad)
    for body in (lambda x: weight * fm.sqrt(x), lambda x: fm.multiply(fm.sqrt(x), weight)):
        result = fm.fuse(body)(x)
        assert result.tolist() == [4, 9]
        assert torch.autograd.grad(result.sum(), weight)[0].tolist() == [2, 3]
        if requires_grad:
            assert torch.autograd.grad(fm.fuse(body)(x).sum(), x)[0].tolist() == [0.5, 0.5]


def test_no_grad_allows_an_update_in_place(put):
    weights = put([4.0], requires_grad=True)
    with torch.no_grad():
        assert not fm.sqrt(weights).requires_grad
        fm.sqrt(weights, out=weights)
    assert weights.tolist() == [2]


def test_a_gradient_is_never_silently_wrong(put):
    x = put([1.0, 2], requires_grad=True)
    with pytest.raises(RuntimeError, match="cannot be differentiated"):
        fm.log(x, out=put([0.0, 0]))
    with pytest.raises(RuntimeError, match="second derivatives"):
        torch.autograd.grad(fm.log(x).sum(), x, create_graph=True)

    factor = put([3.0, 3])
    ours, theirs = fm.multiply(x, factor), x * factor
    fm.sqrt(factor, out=factor)
    for result in (ours, theirs):
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.sum().backward()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_tangent_is_never_dropped():
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2))
        with pytest.raises(NotImplementedError, match="jvp"):
            fm.log(dual)


def test_what_cannot_be_shared_is_refused():
    for x in (torch.ones(2, device="meta"), torch.ones(2).to_sparse()):
        with pytest.raises(TypeError, match="dense tensors on the CPU or on CUDA"):
            fm.log(x)
    with pytest.raises(ValueError, match="expanded"):
        fm.log(torch.ones(2), out=torch.ones(1).expand(2))


def test_nan_to_num_gives_a_tensor_and_carries_the_gradient():
    x = torch.tensor([1.0, np.nan, np.inf], requires_grad=True)
    y = fm.nan_to_num(x, posinf=9)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([1, 0, 9], [1, 0, 0])
    plain = x.detach()
    assert fm.nan_to_num(plain, copy=False, posinf=9) is plain
    assert plain.tolist() == [1, 0, 9]


def test_a_tensors_result_lies_in_memory_that_pytorch_allocated(device, simulator):
    """The CPU's memory stands for the GPU's. Nothing here reads it through CuPy."""
    from fastmath._interop import torch as adapter

    with device.xp.cuda.using_allocator(lambda size: adapter._allocate(device.xp, torch.device("cpu"), size)):
        x = device.xp.empty((4, 6), "f4")
    x.data.mem.tensor.view(torch.float32)[:] = torch.arange(24)
    for view in (lambda x: x, lambda x: x.T, lambda x: x[1:, 2:], lambda x: x[3, 5]):
        result = adapter._to_tensor(view(x))
        assert result.untyped_storage().data_ptr() == x.data.mem.tensor.data_ptr()
        assert result.untyped_storage().resizable()  # which memory from DLPack is not
        assert result.tolist() == view(np.arange(24).reshape((4, 6))).tolist()


def test_pytorchs_stream_is_adopted_with_no_warning(device, simulator):
    from fastmath._interop import torch as adapter

    assert [adapter._on_stream(device.xp, handle).ptr for handle in (0, 1234)] == [0, 1234]
