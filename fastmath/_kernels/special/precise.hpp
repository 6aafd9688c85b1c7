// Arithmetic with more digits than the result has, so that a formula of several steps is rounded only once.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

// For a float64 result it is hi + lo. For a float32 result it is hi alone, and the compiler drops the work on lo.
template <class T> struct Precise {
  static constexpr bool is_pair = is_same<T, f64>;

  F64 hi, lo;

  static KERNEL Precise of(Pair<f64> x) { return {x.hi, x.lo}; }
  static KERNEL Precise product(F64 a, F64 b) { return of(exact_product(a, b)); }
  static KERNEL Precise inverse(F64 x) {
    const F64 hi = 1 / x;
    return {hi, mul_add(-hi, x, 1) * hi};
  }

  KERNEL F64 rounded() const { return is_pair ? hi + lo : hi; }
  KERNEL Precise scaled(F64 power_of_two) const { return {hi * power_of_two, lo * power_of_two}; }

  // The product, rounded. Unlike `*` it may overflow.
  KERNEL F64 times(F64 b) const { return is_pair ? mul_add(hi, b, lo * b) : hi * b; }
  KERNEL F64 times(Precise b) const { return is_pair ? mul_add(hi, b.hi, cross_terms(b)) : hi * b.hi; }

  friend KERNEL Precise operator-(Precise a) { return {-a.hi, -a.lo}; }
  friend KERNEL Precise operator-(Precise a, Precise b) { return a + -b; }
  friend KERNEL Precise operator+(Precise a, Precise b) {
    const Pair<f64> sum = exact_sum(a.hi, b.hi);
    return {sum.hi, sum.lo + (a.lo + b.lo)};
  }
  friend KERNEL Precise operator*(Precise a, Precise b) {
    const Pair<f64> product = exact_product(a.hi, b.hi);
    return {product.hi, product.lo + a.cross_terms(b)};
  }
  friend KERNEL Precise select(Mask<f64> mask, Precise a, Precise b) {
    return {select(mask, a.hi, b.hi), select(mask, a.lo, b.lo)};
  }

 private:
  KERNEL F64 cross_terms(Precise b) const { return mul_add(hi, b.lo, lo * b.hi); }
};

}  // namespace fastmath
