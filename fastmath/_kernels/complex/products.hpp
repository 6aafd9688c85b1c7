// Complex products and quotients. Nothing overflows on the way, and infinities are those of C99's Annex G.
#pragma once
#include "../arithmetic/basic.hpp"
#include "../arithmetic/reciprocal.hpp"
#include "numbers.hpp"

namespace fastmath {

template <class T> KERNEL ComplexLanes<T> plain_product(ComplexLanes<T> a, ComplexLanes<T> b) {
  return {mul_add(a.re, b.re, -(a.im * b.im)), mul_add(a.re, b.im, a.im * b.re)};
}

// Where an infinite number points: 1 for each infinite part and 0 for the other. Any other number loses its NaN.
template <class T> KERNEL ComplexLanes<T> direction(ComplexLanes<T> z) {
  const auto of = [&](Lanes<T> part) {
    return select(is_infinite(z) | is_nan(part), copysign(select(is_infinite(part), Lanes<T>(1), 0), part), part);
  };
  return {of(z.re), of(z.im)};
}

template <class T> KERNEL Mask<T> is_wholly_nan(ComplexLanes<T> z) { return is_nan(z.re) & is_nan(z.im); }

template <class T> struct Multiply<Complex<T>> {
  using V = Lanes<T>;
  using Z = ComplexLanes<T>;

  static KERNEL Attempt<T, Z> apply(Z a, Z b) {
    Z product = plain_product(a, b);  // GCC would copy a const one through memory
    return {product, !is_finite(product.re + product.im)};
  }

  static KERNEL Z cold(Z a, Z b, Errors<T>& errors) {
    const Z value = anywhere(a, b);
    errors.raise(overflow, is_finite(a) & is_finite(b) & !is_finite(value));
    errors.raise(invalid, is_nan(value) & !is_nan(a) & !is_nan(b));
    return value;
  }

  static OUT_OF_LINE Z anywhere(Z a, Z b) {
    const V down = by_precision<T>(0x1p-65f, 0x1p-513), up = by_precision<T>(0x1p65f, 0x1p513);
    const Z plain = plain_product(a, b), scaled = plain_product(a * down, b * down) * up * up;
    const Z of_finite = {select(is_finite(plain.re), plain.re, scaled.re),
                         select(is_finite(plain.im), plain.im, scaled.im)};
    const Mask<T> is_lost = is_wholly_nan(plain) & (is_infinite(a) | is_infinite(b));
    const Z of_others = select(is_lost, plain_product(direction(a), direction(b)) * infinity<T>(), plain);
    return select(is_finite(a) & is_finite(b), of_finite, of_others);
  }
};

template <class T> struct Square<Complex<T>> {
  using Z = ComplexLanes<T>;

  static KERNEL Attempt<T, Z> apply(Z z) { return Multiply<Complex<T>>::apply(z, z); }
  static KERNEL Z cold(Z z, Errors<T>& errors) { return Multiply<Complex<T>>::cold(z, z, errors); }
};

// a / b = a conj(m) / (b conj(m)), where m is b scaled to about 1. For a real or an imaginary b it is exactly 1 or i,
// so that each part is then one division.
template <class T> struct Divide<Complex<T>> {
  using V = Lanes<T>;
  using Z = ComplexLanes<T>;

  static KERNEL Attempt<T, Z> apply(Z a, Z b) {
    const V size = larger_part(a);
    return {quotient(a, b), is_far(larger_part(b)) | (is_far(size) & (size != 0))};
  }

  static KERNEL Z cold(Z a, Z b, Errors<T>& errors) {
    const Z value = anywhere(a, b);
    const Mask<T> is_ordinary = is_finite(a) & is_finite(b) & !is_zero(a);
    errors.raise(divide_by_zero, is_ordinary & is_zero(b));
    errors.raise(overflow, is_ordinary & !is_zero(b) & !is_finite(value));
    errors.raise(underflow, is_ordinary & (larger_part(value) < Format<T>::smallest_normal));
    errors.raise(invalid, is_nan(value) & !is_nan(a) & !is_nan(b));
    return value;
  }

  static OUT_OF_LINE Z anywhere(Z a, Z b) {
    const V of_a = toward_one(a), of_b = toward_one(b);
    const Z of_finite = quotient(a * of_a, b * of_b) * (of_b / of_a);
    const Z turned = plain_product(select(is_infinite(a), direction(a), a * T(0.25)), conjugate_or_direction(b));
    Z value = select(is_finite(a) & is_finite(b), of_finite, Z(not_a_number<T>(), not_a_number<T>()));
    value = select(is_infinite(a) & is_finite(b), turned * infinity<T>(), value);
    value = select(is_finite(a) & is_infinite(b), turned * V(0), value);
    return select(is_zero(b), a * copysign(infinity<T>(), b.re), value);
  }

 private:
  static KERNEL Mask<T> is_far(V size) {
    return outside(size, by_precision<T>(0x1p-60f, 0x1p-500), by_precision<T>(0x1p60f, 0x1p500));
  }

  // It moves a number only as far as it must, so that a much smaller part keeps its digits.
  static KERNEL V toward_one(Z z) {
    const V size = larger_part(z), up = by_precision<T>(0x1p60f, 0x1p200);
    const Mask<T> is_tiny = size < by_precision<T>(0x1p-80f, 0x1p-800);
    return select(is_tiny, up, select(size > Format<T>::largest / 16, V(0.0625), 1));
  }

  static KERNEL Z conjugate_or_direction(Z b) {
    const Z pointing = direction(b);
    return {pointing.re, -pointing.im};
  }

  // a b + c d, within 1.5 ULP however much cancels (Kahan). In this form a zero has the sign of the plain sum.
  static KERNEL V sum_of_products(V a, V b, V c, V d) {
    const V second = c * d;
    return mul_add(a, b, second) - mul_add(-c, d, second);
  }

  static KERNEL Z quotient(Z a, Z b) {
    const V scale = from_bits(bits(V(1)) + bits(V(1)) - (bits(larger_part(b)) & Format<T>::infinity));
    const Z m = {select(b.im == 0, copysign(V(1), b.re), b.re * scale),
                 select(b.re == 0, copysign(V(1), b.im), b.im * scale)};
    const V divisor = sum_of_products(b.re, m.re, b.im, m.im);
    return {sum_of_products(a.re, m.re, a.im, m.im) / divisor, sum_of_products(a.im, m.re, -a.re, m.im) / divisor};
  }
};

// The signs are set apart from the quotient, which would lose that of a zero.
template <class T> struct Reciprocal<Complex<T>> {
  using Z = ComplexLanes<T>;

  static KERNEL Attempt<T, Z> apply(Z z) {
    const Attempt<T, Z> attempt = Divide<Complex<T>>::apply({1, 0}, z);
    return {with_signs(attempt.value, z), attempt.rare};
  }

  static KERNEL Z cold(Z z, Errors<T>& errors) { return with_signs(Divide<Complex<T>>::cold({1, 0}, z, errors), z); }

 private:
  static KERNEL Z with_signs(Z value, Z z) { return {copysign(value.re, z.re), copysign(value.im, -z.im)}; }
};

}  // namespace fastmath
