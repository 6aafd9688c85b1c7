"""The histograms' loops on instruction sets that this CPU lacks."""

import platform
import re
import subprocess
from pathlib import Path

import pytest
from support import require_program

from fastmath._backends import simd
from tools.build import kernel_sources

pytestmark = pytest.mark.cross


def assert_checks_pass(folder, compiler, isa, emulator=()):
    source, program = Path(__file__).with_name("check_histograms.cpp"), folder / "check_histograms"
    flags = kernel_sources.flags(isa, "clang" not in subprocess.check_output([compiler, "--version"], text=True), "")
    subprocess.run([compiler, *flags, f"-I{kernel_sources.PACKAGE}", source, "-o", program], check=True)
    assert re.fullmatch(r"[1-9]\d* checks\n", subprocess.check_output([*emulator, program], text=True))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="cross-compiles from x86-64")
def test_neon_under_qemu(tmp_path):
    qemu = [require_program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
    assert_checks_pass(tmp_path, require_program("aarch64-linux-gnu-g++"), "neon", qemu)


@pytest.mark.skipif(simd.available()[0] != "avx2", reason="stands in for AVX-512 on a CPU that has only AVX2")
def test_64_byte_vectors_built_for_avx2(tmp_path):
    assert_checks_pass(tmp_path, require_program("g++"), "emulated64")
