"""Compiles the source that CuPy would, with no GPU. It uses CuPy's private API, hence the pinned version."""

import functools
import os
import re
from pathlib import Path

import numpy as np
import pytest

from .simulator import with_precompiled_headers

_ARRAY, _INDEXER, _SCALAR = 1, 2, 3


def require_nvrtc():
    if not os.environ.get("CI"):
        pytest.importorskip("cupy", minversion="14.2")
    import cupy

    return cupy


def source_of(kernel, scalars=(), small=True, dimensions=1):
    """For a call on arrays, but for the parameters named in `scalars`."""
    cupy = require_nvrtc()
    private = cupy._core._kernel
    infos = [
        private._ArgInfo(_SCALAR, cupy._core._scalar.CScalar, np.dtype(each.dtype), 0, True, True)
        if each.name in scalars
        else private._ArgInfo(_ARRAY, cupy.ndarray, np.dtype(each.dtype), dimensions, each.raw, small)
        for each in kernel.in_params + kernel.out_params
    ]
    infos.append(private._ArgInfo(_INDEXER, cupy._core._carray.Indexer, None, 1, True, small))
    type_map = kernel._decide_params_type(tuple(info.dtype for info in infos[: kernel.nin]), ())[2]
    code = private._get_elementwise_kernel_code(
        tuple(infos), type_map, kernel.params, kernel.operation, kernel.name, kernel.preamble, **kernel.kwargs
    )
    return "".join(f"#include <{header}>\n" for header in cupy._core.core._cupy_header_list) + code


@functools.cache
def _with_cupys_options(options):
    assembled = require_nvrtc()._core.core.assemble_cupy_compiler_options(options)
    return (*assembled, "-ftz=true", "-arch=compute_90", "--device-as-default-execution-space")


def _compile(source, options, precompile, key=None):
    program = require_nvrtc().cuda.compiler._NVRTCProgram(source, method="ptx")
    options = _with_cupys_options(options)
    return program.compile(with_precompiled_headers(options) if precompile else options)[0].decode()


@functools.cache
def _compiler():
    """With PTX_CACHE_DIR, it keeps each result under a hash of all that went into it, as ccache does."""
    if not (folder := os.environ.get("PTX_CACHE_DIR")):
        return _compile
    import joblib

    cupy = require_nvrtc()
    versions = cupy.__version__, cupy.cuda.nvrtc.getVersion(), Path(__file__).read_text()
    cached = joblib.Memory(folder, verbose=0, compress=1).cache(_compile, ignore=["source"])
    # The source holds our headers whole.
    return lambda source, *arguments: cached(source, *arguments, key=joblib.hash([source, versions]))


def ptx_of(source, options, precompile=True):
    return _compiler()(source, options, precompile)


def faults_in(ptx):
    """Instructions that flush subnormals or approximate, and float arithmetic that is or may yet be contracted."""
    compilers_own = re.sub(r"// begin inline asm.*?// end inline asm", "", ptx, flags=re.DOTALL)
    # An atomic addition of float64 rounds to nearest, keeps subnormals and cannot be contracted.
    compilers_own = re.sub(r"\b(?:atom|red)(?:\.global)?\.add\.f64", "", compilers_own)
    loose = re.findall(r"\b(?:fma|mad)\.[\w.]*f(?:32|64)|\b(?:add|sub|mul)\.f(?:32|64)", compilers_own)
    return sorted({*re.findall(r"\S*\.(?:ftz|approx|full)\S*", ptx), *loose})
