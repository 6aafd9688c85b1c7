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

// One step of a long division, which brings down a digit of 32 bits.
KERNEL u64 quotient_digit(u64& remainder, u64 digit, u64 divisor) {
  if (divisor == 1) return digit;
  u64 quotient = 0;
  const int step = divisor >> 32 ? 1 : 32;
  for (int left = 32 - step; left >= 0; left -= step) {
    remainder = remainder << step | (digit >> left & ((1ull << step) - 1));
    quotient = quotient << step | remainder / divisor, remainder %= divisor;
  }
  return quotient;
}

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

  // The words from `first` to before `end`. All others are 0.
  struct Span { int first, end; };

  KERNEL Span in_use() const {
    Span span = {0, count};
    while (span.end > 0 && !of[span.end - 1]) span.end--;
    while (span.first < span.end && !of[span.first]) span.first++;
    return span;
  }

  // Only the last word in use is then negative or long. Returns whether it is negative.
  KERNEL bool carry_within(Span span, i64 sign) {
    i64 carried = 0;
    const int last = span.end < count ? span.end : count - 1;
    for (int i = span.first; i < last; i++) carried += sign * of[i], of[i] = carried & digit_mask, carried >>= 32;
    return (of[last] = carried + sign * of[last]) < 0;
  }

  // No word is then longer than 32 bits and a sign.
  OUT_OF_LINE void carry() { carry_within(in_use(), 1); }

  // Returns whether it was negative.
  OUT_OF_LINE bool make_magnitude() {
    const Span span = in_use();
    if (!carry_within(span, 1)) return false;
    return carry_within(span, -1), true;
  }

  // Of this magnitude over `divisor`, by long division. `high` is 0 if the magnitude is.
  OUT_OF_LINE Leading leading(u64 divisor) const {
    const Span span = in_use();
    if (span.first == span.end) return {};
    int at = span.end;
    u64 remainder = 0, first = 0;
    const auto next = [&] { return at--, quotient_digit(remainder, at < 0 ? 0 : of[at], divisor); };
    while (!first) first = next();
    const int length = Unpacked(f64(first)).exponent + 53, exponent = Lowest + 32 * at + length - 1;
    u64 rest[2];
    for (u64& word : rest) word = next() << 32, word |= next();
    const bool has_more = remainder || at > span.first || rest[1] << (64 - length);
    const auto joined = [&](u64 a, u64 b) { return a << (64 - length) | b >> length; };
    return {joined(first, rest[0]), joined(rest[0], rest[1]) | has_more, exponent};
  }
};

// Room for 2^64 terms. A float32 comes as a float64, whose last 52 bits may lie below its own.
template <class T> constexpr int lowest_digit = is_same<T, f32> ? -149 - 52 : -1074;
template <class T> constexpr int highest_digit = Format<T>::bias + 65;

KERNEL F64 two_to_the(I64 exponent) { return from_bits(bits(exponent + 1023) << 52); }

// x 2^exponent, for an x of moderate size. Only the second product can round.
KERNEL F64 scaled(F64 x, I64 exponent) {
  const I64 clamped = min(max(exponent, I64(-1800)), I64(1800)), half = signed_bits(bits(clamped + 1800) >> 1) - 900;
  return x * two_to_the(half) * two_to_the(clamped - half);
}

KERNEL f64 first_lane(F64 x) { return native::lane<f64>(x.raw, 0); }

// As `rounded_within` gives it.
template <class T> KERNEL f64 rounded_leading(Leading x, bool to_odd) {
  if (!x.high) return 0;
  const int subnormal_by = 1 - Format<T>::bias - x.exponent;
  const int digits = to_odd ? digits_for_halves : Format<T>::fraction_bits + 1 - (subnormal_by > 0 ? subnormal_by : 0);
  if (digits < 0) return 0;
  const u64 kept = x.high >> 1 >> (63 - digits), rest = x.high << digits | (x.low != 0);
  const u64 whole = to_odd ? kept | (rest != 0) : kept + ((rest | (kept & 1)) > 1ull << 63);
  return first_lane(scaled(f64(whole), x.exponent + 1 - digits));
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

  // Their sum, or 0 if none of them is infinite or a NaN that counts.
  template <bool SkipsNan> KERNEL f64 special_sum(int& errors) const {
    if (nans && !SkipsNan) return one_nan<f64>();
    if (infinities[0] && infinities[1]) return errors |= 1 << invalid, one_nan<f64>();
    if (!infinities[0] && !infinities[1]) return 0;
    return bit_cast<f64>(Format<f64>::infinity | (infinities[1] ? Format<f64>::sign : 0));
  }

  KERNEL bool has_only_negative_zeros() const { return negative_zeros == terms && !nans; }
};

}  // namespace fastmath
