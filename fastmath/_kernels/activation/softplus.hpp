// softplus(x) = (x or 0) + log(1 + exp(-|beta x|)) / beta, with the product taken exactly.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   softplus float32: 1.118 at 0x1.3a22d8p-4
//   softplus float64: 1.081 at 0x1.62e42fefb332dp-2
#pragma once
#include "../exp/log1p_exp.hpp"

namespace fastmath {

template <class T> struct Softplus {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x, V beta, V threshold) {
    const Pair<T> product = exact_product(x, beta);
    const V curve = divide(log1p_exp(ExpReduced<T>(minus_magnitude(product))), beta);
    const V y = select(product.hi > 0, x, V(0)) + curve;
    return {select(product.hi > threshold, x, y), is_far(product.hi) | is_extreme(beta)};
  }

  // Far from zero the logarithm is its argument.
  static KERNEL V cold(V x, V beta, V threshold, Errors<T>& errors) {
    const Pair<T> product = exact_product(x, beta);
    const ExpReduced<T> reduced(at_least(minus_magnitude(product), 3 * exp_lowest<T>));
    V curve = times_any_power_of_two(divide(reduced.precise(), beta), reduced.power.k);
    const Mask<T> linear = product.hi > threshold, extreme = is_extreme(beta);
    if (any(extreme)) curve = select(extreme, curve_for_any_beta(reduced, is_far(product.hi), beta), curve);
    const V y = select(product.hi > 0, x + curve, curve);

    const Mask<T> finite = is_finite(x) & is_finite(beta) & !linear;
    errors.raise(underflow, finite & (abs(y) < Format<T>::smallest_normal));
    if (any(extreme)) {
      errors.raise(divide_by_zero, finite & (beta == 0));
      errors.raise(overflow, finite & (beta != 0) & is_infinite(y));
      errors.raise(invalid, is_nan(product.hi) & !(is_nan(x) | is_nan(beta)));
    }
    return select(linear, x, y);
  }

  // Unless one of these two holds, the quotient is normal.
  static KERNEL Mask<T> is_far(V product) { return magnitude_above(product, -log1p_exp_lowest<T>); }
  static KERNEL Mask<T> is_extreme(V beta) { return outside(abs(beta), 0x1p-16, 0x1p16); }

  // The powers of two in the logarithm and in beta meet last, since either alone may be out of range.
  static KERNEL V curve_for_any_beta(const ExpReduced<T>& reduced, Mask<T> far, V beta) {
    const Pair<T> exponential = reduced.precise(), logarithm = log1p_exp(reduced);
    const Pair<T> dividend = {select(far, exponential.hi, logarithm.hi), select(far, exponential.lo, logarithm.lo)};
    const Mask<T> subnormal = abs(beta) < Format<T>::smallest_normal;
    const V normal = select(subnormal, beta * T(0x1p60), beta);
    const V significand = from_bits((bits(normal) & (Format<T>::sign | Format<T>::fraction)) | bits(V(1)));
    const V exponent = to_float(signed_bits(abs(normal)) >> Format<T>::fraction_bits) - Format<T>::bias;
    const V k = select(far, reduced.power.k, V(0)) - select(subnormal, exponent - 60, exponent);
    return select(beta == 0, dividend.hi / beta, times_any_power_of_two(divide(dividend, significand), k));
  }

  static KERNEL Pair<T> minus_magnitude(Pair<T> x) {
    const auto flip = ~bits(x.hi) & Format<T>::sign;
    return {from_bits(bits(x.hi) | Format<T>::sign), from_bits(bits(x.lo) ^ flip)};
  }

  static KERNEL V divide(Pair<T> dividend, V divisor) {
    const V inverse = 1 / divisor, quotient = dividend.hi * inverse;
    return mul_add(mul_add(-quotient, divisor, dividend.hi) + dividend.lo, inverse, quotient);
  }
};

}  // namespace fastmath
