// exp(x + iy) = exp(x) (cos(y) + i sin(y)), with the exponential in two parts.
#pragma once
#include "../exp/exp.hpp"
#include "../trig/sincos.hpp"
#include "numbers.hpp"

namespace fastmath {

template <class T> struct Exp<Complex<T>> {
  using V = Lanes<T>;
  using Z = ComplexLanes<T>;

  static KERNEL Attempt<T, Z> apply(Z z) {
    const Results<V, V> turn = Sincos<T>::apply(z.im).value;
    Z value = {turn.rest.first, turn.first};
    // A pure phase is common, and its factor would be exactly 1.
    if (any(z.re != 0)) {
      ExpReduced<T> reduced(z.re);
      const Pair<T> fraction = reduced.precise();
      const V hi = fraction.hi * reduced.power.value(), lo = fraction.lo * reduced.power.value();
      value = {mul_add(hi, value.re, lo * value.re), mul_add(hi, value.im, lo * value.im)};
    }
    return {{value.re, select(z.im == 0, z.im, value.im)}, magnitude_above(z.re, moderate) | Cos<T>::is_rare(z.im)};
  }

  static OUT_OF_LINE Z cold(Z z, Errors<T>& errors) {
    const Results<V, V> turn = evaluate<Sincos<T>>(z.im);
    ExpReduced<T> reduced(max(V(-saturating), min(V(saturating), z.re)));
    Z value = {times(reduced, turn.rest.first), select(z.im == 0, z.im, times(reduced, turn.first))};
    const Z of_infinity = select(z.re > 0, Z(z.re, not_a_number<T>()), Z(0, copysign(V(0), z.im)));
    value = select(is_infinite(z.re) & !is_finite(z.im), of_infinity, value);
    errors.raise(invalid, is_infinite(z.im) & (z.re > -infinity<T>()));
    errors.raise(overflow, is_finite(z) & !is_finite(value));
    errors.raise(underflow, is_finite(z) & (larger_part(value) < Format<T>::smallest_normal));
    return value;
  }

 private:
  static constexpr T moderate = by_precision<T>(80, 700), saturating = by_precision<T>(200, 1500);

  // A tiny sine can bring a huge exponential back into range, so it is lifted first.
  static KERNEL V times(const ExpReduced<T>& exponential, V factor) {
    constexpr T lift = by_precision<T>(0x1p60f, 0x1p200), lift_bits = by_precision<T>(60, 200);
    const Pair<T> fraction = exponential.precise();
    const Mask<T> is_tiny = abs(factor) < 1 / lift;
    const V lifted = select(is_tiny, factor * lift, factor), k = exponential.power.k - select(is_tiny, V(lift_bits), 0);
    return times_any_power_of_two(mul_add(fraction.hi, lifted, fraction.lo * lifted), k);
  }
};

}  // namespace fastmath
