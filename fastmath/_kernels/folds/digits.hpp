// Exact sums of floats, as one fixed-point number that spans their whole range.
#pragma once
#include "bounded.hpp"

namespace fastmath {

// A magnitude's first 128 bits, whose last is set if any after it is. The first stands for 2^exponent.
struct Leading {
  u64 high, low;
  int exponent;
};

// A finite float64 as ±whole * 2^exponent.
struct Unpacked {
  u64 whole;
  int exponent;
  bool is_negative;

  KERNEL explicit Unpacked(f64 x) {
    const u64 word = bit_cast<u64>(x);
    const int field = int(word >> 52 & 0x7ff);
    whole = (word & Format<f64>::fraction) | u64(field != 0) << 52;
    exponent = field + (field == 0) - 1075, is_negative = word >> 63;
  }
};

// A multiple of 2^Lowest that is less than 2^Highest. Each word holds 32 bits, and has room for those to be carried.
template <int Lowest, int Highest> struct Digits {
  static constexpr int lowest = Lowest, count = (Highest - Lowest) / 32 + 4;
  static constexpr u64 digit_mask = 0xffffffff;
  i64 of[count];

  KERNEL void add(u64 whole, int exponent, bool is_negative) {
    if (!whole) return;
    const unsigned at = unsigned(exponent - Lowest) / 32, shift = unsigned(exponent - Lowest) % 32;
    const u64 upper = whole >> (32 - shift);
    const i64 sign = is_negative ? -1 : 1;
    of[at] += sign * i64(whole << shift & digit_mask), of[at + 1] += sign * i64(upper & digit_mask);
    of[at + 2] += sign * i64(upper >> 32);
  }

  KERNEL void add(Unpacked x) { add(x.whole, x.exponent, x.is_negative); }

  // Only the last word is then negative or long.
  OUT_OF_LINE void carry() {
    for (int i = 0; i + 1 < count; i++) of[i + 1] += of[i] >> 32, of[i] &= digit_mask;
  }

  // Returns whether it was negative.
  KERNEL bool make_magnitude() {
    carry();
    if (of[count - 1] >= 0) return false;
    for (i64& digit : of) digit = -digit;
    return carry(), true;
  }

  // Of this magnitude over `divisor`, by long division. `high` is 0 if the magnitude is.
  OUT_OF_LINE Leading leading(u64 divisor) const {
    int top = count - 1, bottom = 0;
    while (top >= 0 && !of[top]) top--;
    if (top < 0) return {};
    while (!of[bottom]) bottom++;
    u64 high = 0, low = 0, remainder = 0;
    int at = 32 * top + 32;
    while (!(high >> 63)) {
      at--;
      remainder = 2 * remainder + (at >= 0 && (of[at / 32] >> at % 32 & 1));
      const bool fits = remainder >= divisor;
      remainder -= fits ? divisor : 0;
      high = high << 1 | low >> 63, low = low << 1 | fits;
    }
    const bool has_more = at > 32 * bottom && (at >= 32 * bottom + 32 || (of[bottom] & ((1ll << at % 32) - 1)));
    return {high, low | (remainder || has_more), Lowest + at + 127};
  }
};

// Room for 2^64 terms. A float32 comes as a float64, whose last 52 bits may lie below its own.
template <class T> constexpr int lowest_digit = is_same<T, f32> ? -149 - 52 : -1074;
template <class T> constexpr int highest_digit = Format<T>::bias + 65;

// x 2^exponent, for an x of moderate size. Only the second product can round.
KERNEL f64 scaled(f64 x, int exponent) {
  const int clamped = exponent < -1800 ? -1800 : exponent > 1800 ? 1800 : exponent, half = clamped / 2;
  return x * bit_cast<f64>(u64(1023 + half) << 52) * bit_cast<f64>(u64(1023 + clamped - half) << 52);
}

// As `rounded_within` gives it.
template <class T> KERNEL f64 rounded_leading(Leading x, bool to_odd) {
  if (!x.high) return 0;
  const int subnormal_by = 1 - Format<T>::bias - x.exponent;
  const int digits = to_odd ? digits_for_halves : Format<T>::fraction_bits + 1 - (subnormal_by > 0 ? subnormal_by : 0);
  if (digits < 0) return 0;
  const u64 kept = x.high >> 1 >> (63 - digits), rest = x.high << digits | (x.low != 0);
  const u64 whole = to_odd ? kept | (rest != 0) : kept + ((rest | (kept & 1)) > 1ull << 63);
  return scaled(f64(whole), x.exponent + 1 - digits);
}

// The result of finite terms.
template <class T> KERNEL T stored(f64 x, int& errors) {
  T y;
  if constexpr (is_same<T, f32>) y = narrowed(x);
  else y = x;
  if (word_of(magnitude_of(y)) == Format<T>::infinity) errors |= 1 << overflow;
  return y;
}

template <class T> KERNEL T one_nan() { return bit_cast<T>(Format<T>::infinity | Format<T>::quiet); }

// How many terms there were of each kind that has no digits.
struct Census {
  i64 terms, nans, infinities[2], negative_zeros;

  // Returns whether it has digits.
  template <bool SkipsNan> KERNEL bool count(f64 x) {
    const u64 word = bit_cast<u64>(x), size = word & ~Format<f64>::sign;
    terms += !SkipsNan || size <= Format<f64>::infinity;
    if (size - 1 < Format<f64>::infinity - 1) return true;
    if (size > Format<f64>::infinity) nans++;
    else if (size) infinities[word >> 63]++;
    else negative_zeros += word >> 63;
    return false;
  }
};

}  // namespace fastmath
