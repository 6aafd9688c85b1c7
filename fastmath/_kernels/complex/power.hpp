// A complex number to a small whole power, by squaring, or to the power 1/2. Other exponents take exp(b log(a)) on
// a GPU, and on a CPU never come here: they are NumPy's.
#pragma once
#include "../power/power.hpp"
#include "exp.hpp"
#include "polar.hpp"
#include "products.hpp"

namespace fastmath {

template <class T> struct Power<Complex<T>> {
  using C = Complex<T>;
  using V = Lanes<T>;
  using Z = ComplexLanes<T>;

  static constexpr int unroll = 1;

  static KERNEL Attempt<T, Z> apply(Z a, Z b) {
    const Mask<T> is_whole = is_small_whole(b), is_negative = b.re < 0;
    const Z value = by_squaring(a, select(is_whole, abs(b.re), 0), [](Z x, Z y) { return plain_product(x, y); });
    const Mask<T> rare = !(is_whole & is_finite(value));
    if (!any(is_negative)) return {value, rare};
    const Attempt<T, Z> inverse = Reciprocal<C>::apply(value);
    return {select(is_negative, inverse.value, value), rare | (is_negative & inverse.rare)};
  }

  // With the reciprocal first, no step is further from 1 than the result.
  static OUT_OF_LINE Z cold(Z a, Z b, Errors<T>& errors) {
    const Mask<T> is_whole = is_small_whole(b), is_root = b == Z(0.5, 0);
    const Z base = select(b.re < 0, evaluate<Reciprocal<C>>(a), a);
    Z value = by_squaring(base, select(is_whole, abs(b.re), 0), [](Z x, Z y) { return Multiply<C>::anywhere(x, y); });
    const Mask<T> has_overflowed = is_whole & is_finite(a) & !is_zero(a) & !is_finite(value);
    if (any(has_overflowed)) value = select(has_overflowed & (b.re != 2), with_true_signs(value, a, b.re), value);
    if (any(is_root)) value = select(is_root, evaluate<Sqrt<C>>(a), value);
    if (!all(is_whole | is_root)) {
      const Z general = evaluate<Exp<C>>(Multiply<C>::anywhere(b, evaluate<Log<C>>(a)));
      value = select(is_whole | is_root, value, select(is_zero(a) & (b.re > 0), Z(0, 0), general));
    }
    errors.raise(overflow, is_finite(a) & !is_zero(a) & !is_finite(value));
    errors.raise(divide_by_zero, is_zero(a) & (b.re < 0));
    errors.raise(invalid, is_nan(value) & !is_nan(a));
    return value;
  }

  template <class Run> static bool for_uniform(C b, Run run) {
    if (b.im != 0) return false;
    return b.re == 2 ? run(Square<C>()) : b.re == 0.5 && run(Sqrt<C>());
  }

 private:
  static KERNEL Mask<T> is_small_whole(Z b) { return (b.im == 0) & (abs(b.re) < 100) & (rint(b.re) == b.re); }

  // An infinite step loses the direction, which a base of moderate size has kept.
  static KERNEL Z with_true_signs(Z value, Z a, V n) {
    const Z unit = {a.re / larger_part(a), flip_sign(a.im / larger_part(a), n)};
    const V count = select(abs(n) < 100, abs(rint(n)), 0);
    const Z way = by_squaring(unit, count, [](Z x, Z y) { return plain_product(x, y); });
    const auto mended = [](V part, V sign) {
      return select(is_finite(part), part, select(sign == 0, sign, copysign(infinity<T>(), sign)));
    };
    return {mended(value.re, way.re), mended(value.im, way.im)};
  }

  // The first factor is taken as it is, since a product with 1 would change zeros and infinities.
  template <class Product> static KERNEL Z by_squaring(Z square, V left, Product product) {
    Z value = {1, 0};
    for (Mask<T> has_factor = {};; square = product(square, square)) {
      const V half = floor(left * T(0.5));
      const Mask<T> is_odd = half + half != left;
      value = select(is_odd, any(has_factor) ? select(has_factor, product(value, square), square) : square, value);
      if (!any(half > 0)) return value;
      has_factor = has_factor | is_odd, left = half;
    }
  }
};

}  // namespace fastmath
