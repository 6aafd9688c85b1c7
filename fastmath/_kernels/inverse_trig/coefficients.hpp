// Written by tools/build/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {

template <class T> constexpr T quarter_pi_hi = is_same<T, f32> ? T(0x1.921fb8p-1f) : T(0x1.921fb54442d18p-1);
template <class T> constexpr T quarter_pi_lo = is_same<T, f32> ? T(-0x1.5dde98p-24f) : T(0x1.1a62633145c07p-55);

// asin(s) = s + s^3 arcsin_tail(s^2)
// Relative error: 2^-27.5
KERNEL F32 arcsin_tail(F32 x) { return horner(x, 0x1.5555c8p-3f, 0x1.330206p-4f, 0x1.747b72p-5f, 0x1.8c415ap-6f,
    0x1.5959aap-5f); }
// Relative error: 2^-55.75
KERNEL F64 arcsin_tail(F64 x) { return in_pairs(x, 0x1.555555555539p-3, 0x1.333333336e80fp-4, 0x1.6db6db427a4f8p-5,
    0x1.f1c72c38fb342p-6, 0x1.6e89f440197a8p-6, 0x1.1c6be1a68770cp-6, 0x1.c6fdc1aaa597cp-7, 0x1.8ec2fca60060dp-7,
    0x1.abcf5cd7f156ep-8, 0x1.3ff4a9908c2fbp-6, -0x1.09d3283359a11p-6, 0x1.056d6c811e11dp-5); }

// atan(q) = q + q^3 arctan_tail(q^2)
// Relative error: 2^-28.5
KERNEL F32 arctan_tail(F32 x) { return horner(x, -0x1.555538p-2f, 0x1.998cfp-3f, -0x1.23a56ep-3f, 0x1.b6cfb8p-4f,
    -0x1.28637p-4f, 0x1.e448eap-6f); }
// Relative error: 2^-59.25
KERNEL F64 arctan_tail(F64 x) { return in_pairs(x, -0x1.5555555555542p-2, 0x1.99999999972eap-3, -0x1.24924923b90dp-3,
    0x1.c71c7179df671p-4, -0x1.745d0f1b4c04bp-4, 0x1.3b13219479babp-4, -0x1.110a4b4b12c8ap-4, 0x1.e16dd5483edf9p-5,
    -0x1.ac57d684084aep-5, 0x1.7949d81647414p-5, -0x1.3954aa860939p-5, 0x1.bcfa05b9d7afep-6, -0x1.c8ed9d17503dcp-7,
    0x1.e4c5cfc6b754ap-9); }

}  // namespace fastmath
