// Written by tools/build/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {

template <class T> constexpr T inverse_pi = is_same<T, f32> ? T(0x1.45f306p-2f) : T(0x1.45f306dc9c883p-2);

// 2^r - 1 = r short_exp2_slope(r)
// Relative error: 2^-16
KERNEL F32 short_exp2_slope(F32 x) { return horner(x, 0x1.62e2d6p-1f, 0x1.ebff06p-3f, 0x1.c96b6ep-5f, 0x1.3b2c0cp-7f); }
// Relative error: 2^-37.5
KERNEL F64 short_exp2_slope(F64 x) { return horner(x, 0x1.62e42fef9cdb1p-1, 0x1.ebfbdff85f0f9p-3, 0x1.c6b08da6b6ee8p-5,
    0x1.3b2ab6a1960e9p-7, 0x1.5d877601eea76p-10, 0x1.4309996040c74p-13, 0x1.00c0a4495c517p-16, 0x1.62c2dca27e187p-20); }

// 2 atanh(s) = 2s + s^3 short_log_tail(s^2)
// Relative error: 2^-21.25
KERNEL F32 short_log_tail(F32 x) { return horner(x, 0x1.553a42p-1f, 0x1.aa7c68p-2f); }
// Relative error: 2^-42
KERNEL F64 short_log_tail(F64 x) { return horner(x, 0x1.5555555910834p-1, 0x1.99998f5200e1dp-2, 0x1.2496dff316047p-2,
    0x1.c554a0f7bc9f9p-3, 0x1.9c1259d741c7ap-3); }

// log2(1 + f) = f + f (f - 1) short_log2_bulge(f)
// Relative error: 2^-13.25
KERNEL F32 short_log2_bulge(F32 x) { return horner(x, -0x1.c547dp-2f, 0x1.1b4942p-2f, -0x1.79c8b8p-3f, 0x1.906ffcp-4f,
    -0x1.a9679cp-6f); }

// 2 atanh(s) / log(2) = s short_log2_slope(s^2)
// Relative error: 2^-37.75
KERNEL F64 short_log2_slope(F64 x) { return horner(x, 0x1.71547652bedf1p1, 0x1.ec709d12d1d7ap-1, 0x1.27777fe6aa74ap-1,
    0x1.a58d89b135cbp-2, 0x1.5ce843090a24cp-2); }

// sin(r) = r + r^3 short_sin_tail(r^2)
// Relative error: 2^-19.5
KERNEL F32 short_sin_tail(F32 x) { return horner(x, -0x1.5550dcp-3f, 0x1.106c14p-7f, -0x1.846fp-13f); }
// Relative error: 2^-43.5
KERNEL F64 short_sin_tail(F64 x) { return horner(x, -0x1.5555555547112p-3, 0x1.1111110a54714p-7, -0x1.a019fd58bdb41p-13,
    0x1.71dcf82b7fc71p-19, -0x1.ae03f1d47db56p-26, 0x1.52db7364dac72p-33); }

// r cot(r) = 1 + r^2 short_cot_tail(r^2)
// Relative error: 2^-21.25
KERNEL F32 short_cot_tail(F32 x) { return horner(x, -0x1.55586cp-2f, -0x1.6a4f3cp-6f, -0x1.3a93b8p-9f); }
// Relative error: 2^-39.25
KERNEL F64 short_cot_tail(F64 x) { return horner(x, -0x1.55555552edf5ap-2, -0x1.6c16c6012d794p-6, -0x1.15653654d94fep-9,
    -0x1.bc44b67dee459p-13, -0x1.5ea15a3eb5ccep-16, -0x1.6b56e8331bc3dp-19); }

// asin(s) = s + s^3 short_arcsin_tail(s^2)
// Relative error: 2^-19
KERNEL F32 short_arcsin_tail(F32 x) { return horner(x, 0x1.559be6p-3f, 0x1.268068p-4f, 0x1.06956p-4f); }
// Relative error: 2^-39.75
KERNEL F64 short_arcsin_tail(F64 x) { return horner(x, 0x1.55555547de741p-3, 0x1.3333408753c87p-4, 0x1.6db25ce71bad6p-5,
    0x1.f2819ea6909e4p-6, 0x1.6643de02afed9p-6, 0x1.522e99e9ade8ap-6, 0x1.054658628603dp-9, 0x1.0d7ce49571b87p-5); }

// atan(q) = q + q^3 short_arctan_tail(q^2)
// Relative error: 2^-20.5
KERNEL F32 short_arctan_tail(F32 x) { return horner(x, -0x1.5540ccp-2f, 0x1.93bdd2p-3f, -0x1.cbbd8p-4f); }
// Relative error: 2^-40
KERNEL F64 short_arctan_tail(F64 x) { return horner(x, -0x1.5555554edb0c7p-2, 0x1.999991f7dcabap-3,
    -0x1.2490c2523eda3p-3, 0x1.c6d1d0d4a4c6bp-4, -0x1.7081b72874eaap-4, 0x1.1e579be3d520ep-4, -0x1.369c4e8e343bfp-5); }

}  // namespace fastmath
