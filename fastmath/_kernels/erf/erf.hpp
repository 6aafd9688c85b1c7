// The error function, from polynomials about tabulated points.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   erf float32: 0.716 at 0x1.7c6daep-1
//   erf float64: 0.832 at 0x1.958864bac23abp-1021
#pragma once
#include "coefficients.hpp"
#include "subnormal.hpp"

namespace fastmath {

// Four pieces, since a table of four is one quick shuffle.
KERNEL F32 erf_of_positive(F32 x) {
  const F32 a = min(F32(3.9375f), x);
  const U32 piece = bits(to_integer(a * mul_add(a, -erf_bend, erf_stretch)));
  const F32 t = a - lookup(erf_pieces.centres, piece);
  return mul_add(t, erf_pieces.slope(piece, t), select(piece == 0, a, lookup(erf_pieces.values, piece)));
}

// erf(r + d) = erf(r) + erf'(r) d (1 + q), where q is the integral of exp(-2 u s - v s^2) - 1 over s from 0 to 1,
// with u = r d and v = d^2. The tables leave out min(a, knee), which makes them and their rounding errors small.
KERNEL F64 erf_of_positive(F64 x) {
  const F64 a = min(F64(511 * erf_step), x);
  const F64 shifted = mul_add(a, 1 / erf_step, 0x1.8p52), r = mul_add(shifted, erf_step, -0x1.8p52 * erf_step);
  const F64 d = a - r, u = r * d, v = d * d;
  const F64 of_v2 = mul_add(v, -1.0 / 42, horner(u, 1.0 / 10, -1.0 / 6));
  const F64 of_v = mul_add(v, of_v2, horner(u, -1.0 / 3, 1.0 / 2, -2.0 / 5, 2.0 / 9));
  const F64 dq = d * mul_add(v, of_v, u * horner(u, -1.0, 2.0 / 3, -1.0 / 3, 2.0 / 15, -2.0 / 45));
  const auto [value, slope] = lookup_pair(erf_grid, bits(shifted));
  const F64 change = mul_add(slope, d, dq * (slope + select(r < erf_knee, F64(1), 0)));
  return min(F64(erf_knee), a) + (value + change);
}

template <class T> struct Erf {
  static KERNEL Attempt<T> apply(Lanes<T> x) {
    return {flip_sign(erf_of_positive(abs(x)), x), between_zero_and(abs(x), Format<T>::smallest_normal)};
  }

  static KERNEL Lanes<T> cold(Lanes<T> x, Errors<T>& errors) {
    const Lanes<T> value = apply(x).value;
    errors.raise(underflow, abs(value) < Format<T>::smallest_normal);
    return value;
  }
};

}  // namespace fastmath
