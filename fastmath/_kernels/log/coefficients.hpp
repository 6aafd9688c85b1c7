// Written by tools/build/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {

template <class T> constexpr T ln2 = is_same<T, f32> ? T(0x1.62e43p-1f) : T(0x1.62e42fefa39efp-1);
template <class T> constexpr T ln2_hi = is_same<T, f32> ? T(0x1.62e4p-1f) : T(0x1.62e42fefa38p-1);
template <class T> constexpr T ln2_lo = is_same<T, f32> ? T(0x1.7f7d1cp-20f) : T(0x1.ef35793c7673p-45);
template <class T> constexpr T log10_2_hi = is_same<T, f32> ? T(0x1.344p-2f) : T(0x1.34413509f78p-2);
template <class T> constexpr T log10_2_lo = is_same<T, f32> ? T(0x1.3509f8p-18f) : T(0x1.fef311f12b358p-46);
template <class T> constexpr T log2e_hi = is_same<T, f32> ? T(0x1.715476p0f) : T(0x1.71547652b82fep0);
template <class T> constexpr T log2e_lo = is_same<T, f32> ? T(0x1.4ae0cp-26f) : T(0x1.777d0ffda0d24p-56);
template <class T> constexpr T log10e_hi = is_same<T, f32> ? T(0x1.bcb7b2p-2f) : T(0x1.bcb7b1526e50ep-2);
template <class T> constexpr T log10e_lo = is_same<T, f32> ? T(-0x1.5b235ep-27f) : T(0x1.95355baaafad3p-57);

// For m in each eighth of [1, 2), a c of four bits that brings r = c m - 1 into [-1/16, 1/8), where it is exact
TABLE f32 log_inverses[] = {0x1p0f, 0x1.cp-1f, 0x1.ap-1f, 0x1.8p-1f, 0x1.6p-1f, 0x1.4p-1f, 0x1.2p-1f, 0x1p-1f};

// -log2(c) for each of those, as a high and a low part, and likewise log10
TABLE f32 log2_of_eighths[2][8] = {
    {0.0f, 0x1.8a88p-3f, 0x1.32cp-2f, 0x1.a9p-2f, 0x1.14c6p-1f, 0x1.5b2cp-1f, 0x1.a9p-1f, 0x1p0f},
    {0.0f, 0x1.80abfcp-19f, -0x1.1c8f12p-22f, -0x1.a39fbep-20f, -0x1.3e032ep-18f, 0x1.ed0cbap-20f, -0x1.a39fbep-19f,
    0.0f},
};
TABLE f32 log10_of_eighths[2][8] = {
    {0.0f, 0x1.db2p-5f, 0x1.716p-4f, 0x1.ffcp-4f, 0x1.4d4p-3f, 0x1.a208p-3f, 0x1.ffcp-3f, 0x1.344p-2f},
    {0.0f, -0x1.c25132p-18f, -0x1.798e4cp-19f, -0x1.ea21c4p-23f, 0x1.fc13aep-18f, 0x1.a84fbcp-19f, -0x1.ea21c4p-22f,
    0x1.3509f8p-18f},
};

// log2(1 + r) = r log2e_hi + r log2_tail(r), and likewise log10
// Relative error: 2^-28.25
KERNEL F32 log2_tail(F32 x) { return horner(x, 0x1.30f77ap-26f, -0x1.71546ep-1f, 0x1.ec716p-2f, -0x1.71866ap-2f,
    0x1.2776acp-2f, -0x1.a92274p-3f); }
// Relative error: 2^-28.5
KERNEL F32 log10_tail(F32 x) { return horner(x, -0x1.6b841cp-27f, -0x1.bcb7a8p-3f, 0x1.287af2p-3f, -0x1.bcf28cp-4f,
    0x1.63b4d4p-4f, -0x1.ff8612p-5f); }

// 2 atanh(s) / log(2) = 2s log2e_hi + s log2_tail(s^2), and likewise log10
// Relative error: 2^-59.5
KERNEL F64 log2_tail(F64 x) { return horner(x, 0x1.590e91dd59135p-55, 0x1.ec709dc3a047ep-1, 0x1.2776c50ee3732p-1,
    0x1.a61762d6d5773p-2, 0x1.484afb61d2c6dp-2, 0x1.0ca1652067477p-2, 0x1.c46d2af7b66fcp-3, 0x1.b59ba8bad7b25p-3); }
// Relative error: 2^-59.5
KERNEL F64 log10_tail(F64 x) { return horner(x, 0x1.82f8fd54f6841p-56, 0x1.287a7636f43acp-2, 0x1.63c627750a3ddp-3,
    0x1.fc3fa64dc9b24p-4, 0x1.8b4dd584af84p-4, 0x1.4376996e1e436p-4, 0x1.10635ed0d4163p-4, 0x1.0776a46e465fep-4); }

// 2 atanh(s) = 2s + s^3 log_tail(s^2), and the same on log1p's range
// Relative error: 2^-59.25
KERNEL F64 log_tail(F64 x) { return horner(x, 0x1.5555555555592p-1, 0x1.999999997ff58p-2, 0x1.24924941dc60dp-2,
    0x1.c71c5218e11f5p-3, 0x1.74663bf27dcf1p-3, 0x1.39a2024d18ee6p-3, 0x1.2f02bc1b2f46bp-3); }
// Relative error: 2^-55.75
KERNEL F64 log1p_tail(F64 x) { return horner(x, 0x1.5555555555773p-1, 0x1.99999998f1715p-2, 0x1.249249b1b1f94p-2,
    0x1.c71c01a6b3728p-3, 0x1.7474d8d51b907p-3, 0x1.385390f3ebf06p-3, 0x1.3ab8d25b1e422p-3); }

// log(1 + f) = f + f^2 log_tail(f), and the same on log1p's range
// Relative error: 2^-27.75
KERNEL F32 log_tail(F32 x) { return in_pairs(x, -0x1.fffff8p-2f, 0x1.55555p-2f, -0x1.000432p-2f, 0x1.99a41ap-3f,
    -0x1.5425c4p-3f, 0x1.226dfcp-3f, -0x1.0f3fa8p-3f, 0x1.0860d4p-3f, -0x1.38472ep-4f); }
// Relative error: 2^-27.25
KERNEL F32 log1p_tail(F32 x) { return in_pairs(x, -0x1p-1f, 0x1.5555b2p-2f, -0x1.0000b8p-2f, 0x1.996548p-3f,
    -0x1.54c1c8p-3f, 0x1.286668p-3f, -0x1.0f6bap-3f, 0x1.b6b6d2p-4f, -0x1.80a3b4p-5f); }

}  // namespace fastmath
