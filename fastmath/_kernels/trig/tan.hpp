// tan(x), from g = r cot(r), whose series converges far faster than tan's own.
//
// float64 has x = n pi/2 + r, and the result is r / g or -g / r. float32 has x = n pi/4 + r, which brings g so near 1
// that it needs no low part. Either way, a rough quotient is corrected once by its remainder.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   tan float32: 0.765 at 0x1.9fe8d2p+3
//   tan float64: 0.752 at 0x1.f6a784bdc5de2p+1
#pragma once
#include "periodic.hpp"

namespace fastmath {

struct Tangent {
  static KERNEL F64 of(Angle<f64> angle) {
    const Pair<f64> r = angle.r, square = exact_product(r.hi, r.hi);
    const F64 square_lo = mul_add(r.hi + r.hi, r.lo, square.lo), tail = cot_tail(square.hi);
    const F64 g = mul_add(square.hi, tail, 1), g_lo = mul_add(square_lo, tail, mul_add(square.hi, tail, 1 - g));
    const Mask<f64> odd = angle.in_odd_quadrant();
    const Pair<f64> a = {select(odd, g, r.hi), select(odd, g_lo, r.lo)};
    const Pair<f64> b = {select(odd, r.hi, g), select(odd, r.lo, g_lo)};

    // The low part of r can be more than a rounding error, so the divisor is a sum.
    const F64 inverse = 1 / (b.hi + b.lo), q = a.hi * inverse;
    const F64 y = mul_add(mul_add(-q, b.hi, a.hi) + mul_add(-q, b.lo, a.lo), inverse, q);
    return from_bits(bits(y) ^ angle.quadrant << 63);
  }
};

// The direction of n pi/4 is that of (across, up), and so tan(n pi/4 + r) = (up g + across r) / (across g - up r).
TABLE f32 eighths_up[] = {0, 1, 1, 1};
TABLE f32 eighths_across[] = {1, 1, 0, -1};

struct TanByEighths : Periodic<f32, Tangent> {
  static constexpr int unroll = 3;

  static KERNEL Attempt<f32> apply(F32 x) {
    const Angle<f32> angle = reduce_moderate_angle<0, 2>(x);
    const F32 up = lookup(eighths_up, angle.quadrant), across = lookup(eighths_across, angle.quadrant);
    const F32 r = angle.r.hi + angle.r.lo, square = angle.r.hi * angle.r.hi, g_minus_1 = square * cot_tail(square);
    const F32 inverse = 1 / mul_add(across, g_minus_1, mul_add(-up, r, across));

    // With a quotient of 12 bits, the remainder is g of_g + r of_r, in which both factors are exact.
    const F32 q = from_bits(bits(mul_add(across, r, up) * inverse) & 0xfffff000);
    const F32 of_g = mul_add(-q, across, up), of_r = mul_add(q, up, across);
    const F32 remainder = mul_add(g_minus_1, of_g, mul_add(angle.r.lo, of_r, mul_add(angle.r.hi, of_r, of_g)));
    return {mul_add(remainder, inverse, q), is_rare(x)};
  }
};

template <class T> struct Tan : Either<is_same<T, f32>, TanByEighths, Periodic<T, Tangent>> {};

}  // namespace fastmath
