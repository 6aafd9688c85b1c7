// The modulus and the angle of a complex number, and the square root and the logarithm, which are made of them.
#pragma once
#include "../arithmetic/basic.hpp"
#include "../inverse_trig/arctan2.hpp"
#include "../log/log.hpp"
#include "../roots/hypot.hpp"
#include "../special/precise_log.hpp"
#include "numbers.hpp"

namespace fastmath {

template <class T> struct Absolute<Complex<T>> {
  static KERNEL Attempt<T> apply(ComplexLanes<T> z) { return Hypot<T>::apply(z.re, z.im); }
  static KERNEL Lanes<T> cold(ComplexLanes<T> z, Errors<T>& errors) { return Hypot<T>::cold(z.re, z.im, errors); }
};

template <class C> struct Phase;
template <class T> struct Phase<Complex<T>> {
  static KERNEL Attempt<T> apply(ComplexLanes<T> z) { return Arctan2<T>::apply(z.im, z.re); }
  static KERNEL Lanes<T> cold(ComplexLanes<T> z, Errors<T>& errors) { return Arctan2<T>::cold(z.im, z.re, errors); }
};

// The larger part is t = sqrt((|z| + |x|) / 2), in which nothing cancels, and the smaller is |y| / 2t.
template <class T> struct Sqrt<Complex<T>> {
  using V = Lanes<T>;
  using Z = ComplexLanes<T>;

  static KERNEL Attempt<T, Z> apply(Z z) {
    const Attempt<T> modulus = Hypot<T>::apply(z.re, z.im);
    return {with_larger(larger(modulus.value, z.re), z), modulus.rare};
  }

  static OUT_OF_LINE Z cold(Z z, Errors<T>&) {
    constexpr T root_of_up = by_precision<T>(0x1p30f, 0x1p100);
    const Mask<T> is_small = larger_part(z) < 1;
    const Z scaled = z * select(is_small, V(root_of_up * root_of_up), 0.25);
    const V t = larger(evaluate<Hypot<T>>(scaled.re, scaled.im), scaled.re) * select(is_small, V(1 / root_of_up), 2);
    const Z value = with_larger(select(is_infinite(z.re), infinity<T>(), t), z);
    return select(is_infinite(z.im), Z(infinity<T>(), z.im), select(is_zero(z), Z(0, z.im), value));
  }

 private:
  // The residual takes the rounding of the sum away. A real number has none, and keeps its correctly rounded root.
  static KERNEL V larger(V modulus, V x) {
    const Pair<T> sum = ordered_sum(modulus, abs(x));
    const V root = sqrt(sum.hi * T(0.5));
    const V residual = mul_add(root * -2, root, sum.hi) + sum.lo;
    return select(sum.lo == 0, root, mul_add(residual, rough_inverse(root, 0.25), root));
  }

  static KERNEL Z with_larger(V t, Z z) {
    const V smaller = select(z.re == 0, t, abs(z.im) / (t + t));
    return {select(z.re < 0, smaller, t), copysign(select(z.re < 0, t, smaller), z.im)};
  }
};

// The real part is log(x^2 + y^2) / 2. The sum is exact, so that it keeps its digits beside the unit circle.
template <class T> struct Log<Complex<T>> {
  using V = Lanes<T>;
  using Z = ComplexLanes<T>;

  static KERNEL Attempt<T, Z> apply(Z z) {
    const Attempt<T> angle = Arctan2<T>::apply(z.im, z.re);
    return {{log_of_modulus(z), angle.value}, angle.rare | is_far(z)};
  }

  static OUT_OF_LINE Z cold(Z z, Errors<T>& errors) {
    V real = log_of_modulus(z);
    if constexpr (is_same<T, f64>) {
      const V k = select(larger_part(z) < 1, V(-600), 600);
      const Z scaled = z * select(k < 0, V(0x1p600), 0x1p-600);
      real = select(is_far(z), log_of_scaled(mul_add(scaled.re, scaled.re, scaled.im * scaled.im), 0, k + k).times(0.5),
                    real);
    }
    errors.raise(divide_by_zero, is_zero(z));
    real = select(is_infinite(z), infinity<T>(), select(is_nan(z), not_a_number<T>(), real));
    return {select(is_zero(z), -infinity<T>(), real), evaluate<Arctan2<T>>(z.im, z.re)};
  }

 private:
  static KERNEL Mask<T> is_far(Z z) {
    constexpr T low = by_precision<T>(0x1p-149f, 0x1p-450), high = by_precision<T>(Format<f32>::largest, 0x1p450);
    return outside(larger_part(z), low, high);
  }

  struct OfParts {
    KERNEL F64 operator()(F64 longer, F64 shorter) const {
      const Pair<f64> a = exact_product(longer, longer), b = exact_product(shorter, shorter);
      const Pair<f64> sum = ordered_sum(a.hi, b.hi);
      if constexpr (is_same<T, f32>) return precise_log<T>(sum).hi * 0.5;
      const Pair<f64> lows = exact_sum(a.lo, b.lo), low = exact_sum(sum.lo, lows.hi);
      const Precise<T> logarithm = precise_log<T>(Pair<f64>{sum.hi, low.hi});
      return (logarithm.hi + (logarithm.lo + select(sum.hi < 2, low.lo + lows.lo, 0))) * 0.5;
    }
  };

  static KERNEL V log_of_modulus(Z z) {
    const V longer = max(abs(z.re), abs(z.im)), shorter = min(abs(z.re), abs(z.im));
    if constexpr (is_same<T, f32>) return in_float64(OfParts(), longer, shorter);
    else return OfParts()(longer, shorter);
  }
};

}  // namespace fastmath
