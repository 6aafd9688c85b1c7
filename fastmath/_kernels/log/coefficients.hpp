// Written by tools/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {

template <class T> constexpr T ln2_hi = is_same<T, f32> ? T(0x1.62e4p-1f) : T(0x1.62e42fefa38p-1);
template <class T> constexpr T ln2_lo = is_same<T, f32> ? T(0x1.7f7d1cp-20f) : T(0x1.ef35793c7673p-45);
template <class T> constexpr T log10_2_hi = is_same<T, f32> ? T(0x1.344p-2f) : T(0x1.34413509f78p-2);
template <class T> constexpr T log10_2_lo = is_same<T, f32> ? T(0x1.3509f8p-18f) : T(0x1.fef311f12b358p-46);
template <class T> constexpr T log2e_hi = is_same<T, f32> ? T(0x1.715476p0f) : T(0x1.71547652b82fep0);
template <class T> constexpr T log2e_lo = is_same<T, f32> ? T(0x1.4ae0cp-26f) : T(0x1.777d0ffda0d24p-56);
template <class T> constexpr T log10e_hi = is_same<T, f32> ? T(0x1.bcb7b2p-2f) : T(0x1.bcb7b1526e50ep-2);
template <class T> constexpr T log10e_lo = is_same<T, f32> ? T(-0x1.5b235ep-27f) : T(0x1.95355baaafad3p-57);

// log(1 + f) = f + f^2 log_tail(f)
// Relative error: 2^-27.75
KERNEL F32 log_tail(F32 x) { return horner(x, -0x1.fffff8p-2f, 0x1.55555p-2f, -0x1.000432p-2f, 0x1.99a41ap-3f,
    -0x1.5425c4p-3f, 0x1.226dfcp-3f, -0x1.0f3fa8p-3f, 0x1.0860d4p-3f, -0x1.38472ep-4f); }

// log2(1 + f) = f log2e_hi + f log2_tail(f)
// Relative error: 2^-27.5
KERNEL F32 log2_tail(F32 x) { return horner(x, 0x1.4aed5cp-26f, -0x1.71547p-1f, 0x1.ec7094p-2f, -0x1.715ac8p-2f,
    0x1.277ef4p-2f, -0x1.eab18p-3f, 0x1.a2e67cp-3f, -0x1.877af8p-3f, 0x1.7e0e88p-3f, -0x1.c367cep-4f); }

// log10(1 + f) = f log10e_hi + f log10_tail(f)
// Relative error: 2^-27.5
KERNEL F32 log10_tail(F32 x) { return horner(x, -0x1.5c7fc6p-27f, -0x1.bcb7aap-3f, 0x1.287a72p-3f, -0x1.bcbf2ap-4f,
    0x1.63cf5p-4f, -0x1.276f5cp-4f, 0x1.f880fep-5f, -0x1.d75e7cp-5f, 0x1.cb7b94p-5f, -0x1.0f2772p-5f); }

// 2 atanh(s) = 2s + s^3 atanh_tail(s^2)
// Relative error: 2^-59.25
KERNEL F64 atanh_tail(F64 x) { return horner(x, 0x1.5555555555592p-1, 0x1.999999997ff58p-2, 0x1.24924941dc60dp-2,
    0x1.c71c5218e11f5p-3, 0x1.74663bf27dcf1p-3, 0x1.39a2024d18ee6p-3, 0x1.2f02bc1b2f46bp-3); }

}  // namespace fastmath
