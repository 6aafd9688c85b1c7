// Written by tools/build/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {

// u^(-1/2), for the u = x g^2 that rsqrt's guess gives
// Relative error: 2^-15.75
KERNEL F32 rsqrt_factor(F32 x) { return horner(x, 0x1.7c9156p0f, -0x1.3ec386p-1f, 0x1.e02d5cp-4f); }
// Relative error: 2^-21
KERNEL F64 rsqrt_factor(F64 x) { return horner(x, 0x1.bbfda314b23a4p0, -0x1.16f83cf0362e4p0, 0x1.a46f9499c5701p-2,
    -0x1.f69915effdfccp-5); }

// u^(-2/3), for the u = x g^3 that cbrt's guess gives
// Relative error: 2^-18.25
KERNEL F32 cbrt_factor(F32 x) { return horner(x, 0x1.0f33bap1f, -0x1.c00228p0f, 0x1.80fed4p-1f, -0x1.00591ap-3f); }
// Relative error: 2^-18.25
KERNEL F64 cbrt_factor(F64 x) { return horner(x, 0x1.0f33c90cb8d05p1, -0x1.c0026816ffefap0, 0x1.80ff2ea8459ffp-1,
    -0x1.00596f33efb63p-3); }

}  // namespace fastmath
