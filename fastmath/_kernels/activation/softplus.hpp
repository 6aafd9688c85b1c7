// softplus(x) = (x or 0) + log(1 + exp(-|beta x|)) / beta, with the product taken exactly.
#pragma once
#include "../exp/log1p_exp.hpp"

namespace fastmath {

template <class T> struct Softplus {
  using V = Lanes<T>;

  // Within these limits every step stays normal.
  static constexpr T beta_limit = 0x1p16, product_limit = -exp_lowest<T> - 16;

  static KERNEL Attempt<T> apply(V x, V beta, V threshold) {
    const Pair<T> product = exact_product(x, beta);
    const Pair<T> curve = divide(log1p_exp(ExpReduced<T>(minus_magnitude(product))), beta);
    // The three terms have one sign.
    const V y = (select(product.hi > 0, x, V(0)) + curve.lo) + curve.hi;
    const Mask<T> rare = magnitude_above(product.hi, product_limit) | outside(abs(beta), 1 / beta_limit, beta_limit);
    return {select(product.hi > threshold, x, y), rare};
  }

  // The powers of two in the logarithm and in beta meet last, since either alone may be out of range.
  static KERNEL V cold(V x, V beta, V threshold, Errors<T>& errors) {
    const Pair<T> product = exact_product(x, beta);
    const Mask<T> linear = product.hi > threshold, far = abs(product.hi) > product_limit;
    const Mask<T> vanishes = abs(product.hi) > -3 * exp_lowest<T>;
    const ExpReduced<T> reduced(minus_magnitude(product));
    const Pair<T> exponential = reduced.precise(), logarithm = log1p_exp(reduced);
    const Pair<T> dividend = {select(far, exponential.hi, logarithm.hi), select(far, exponential.lo, logarithm.lo)};

    const Mask<T> subnormal = abs(beta) < Format<T>::smallest_normal;
    const V normal = select(subnormal, beta * T(0x1p60), beta);
    const V significand = from_bits((bits(normal) & (Format<T>::sign | Format<T>::fraction)) | bits(V(1)));
    const V exponent = to_float(signed_bits(abs(normal)) >> Format<T>::fraction_bits) - Format<T>::bias;
    const V k = select(far, reduced.power.k, V(0)) - select(subnormal, exponent - 60, exponent);
    const Pair<T> quotient = divide(dividend, significand);
    const V scaled = select(beta == 0, 1 / beta, times_any_power_of_two(quotient.hi + quotient.lo, k));
    const V curve = select(vanishes, copysign(V(0), beta), scaled);
    const V y = select(is_nan(product.hi), product.hi, select(product.hi > 0, x + curve, curve));

    const Mask<T> finite = is_finite(x) & is_finite(beta) & !linear;
    errors.raise(divide_by_zero, finite & (beta == 0));
    errors.raise(overflow, finite & (beta != 0) & is_infinite(y));
    errors.raise(underflow, finite & (abs(y) < Format<T>::smallest_normal));
    errors.raise(invalid, is_nan(product.hi) & !(is_nan(x) | is_nan(beta)));
    return select(linear, x, y);
  }

  static KERNEL Pair<T> minus_magnitude(Pair<T> x) {
    const V hi = from_bits(bits(x.hi) | Format<T>::sign);
    return {hi, from_bits(bits(x.lo) ^ bits(x.hi) ^ bits(hi))};
  }

  static KERNEL Pair<T> divide(Pair<T> dividend, V divisor) {
    const V inverse = 1 / divisor, hi = dividend.hi * inverse;
    return {hi, (mul_add(-hi, divisor, dividend.hi) + dividend.lo) * inverse};
  }
};

}  // namespace fastmath
