// With g = r cot(r), tan(n pi/2 + r) is r / g or -g / r. The series of g converges far faster than tan's own.
#pragma once
#include "periodic.hpp"

namespace fastmath {

struct Tangent {
  template <class T> static KERNEL Lanes<T> of(Angle<T> angle) {
    using V = Lanes<T>;
    const Pair<T> square = exact_product(angle.r.hi, angle.r.hi);
    const V square_lo = mul_add(angle.r.hi + angle.r.hi, angle.r.lo, square.lo), tail = cot_tail(square.hi);
    const V g = mul_add(square.hi, tail, 1), g_lo = mul_add(square_lo, tail, mul_add(square.hi, tail, 1 - g));

    // As a divisor, r needs a low part that is a mere rounding error.
    const Pair<T> r = ordered_sum(angle.r.hi, angle.r.lo);
    const Mask<T> odd = angle.in_odd_quadrant();
    const Pair<T> dividend = {select(odd, g, r.hi), select(odd, g_lo, r.lo)};
    const V y = quotient(dividend, {select(odd, r.hi, g), select(odd, r.lo, g_lo)});
    return from_bits(bits(y) ^ angle.quadrant << (8 * sizeof(T) - 1));
  }

 private:
  template <class T> static KERNEL Lanes<T> quotient(Pair<T> a, Pair<T> b) {
    const Lanes<T> inverse = 1 / b.hi, q = a.hi * inverse;
    return mul_add(mul_add(-q, b.hi, a.hi) + mul_add(-q, b.lo, a.lo), inverse, q);
  }
};

template <class T> struct Tan : Periodic<T, Tangent> {};

}  // namespace fastmath
