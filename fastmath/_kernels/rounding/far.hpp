// Exact rounding to so many decimal places that no float holds the power of ten. It works in long integers.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

// A positive number as digits 2^exponent, with the top bit of `digits` set. Its last bit is set if any later one is.
struct StickyNumber {
  u64 digits;
  int exponent;

  // The nearest multiple of 2^unit, in those units. At least two bits must go.
  KERNEL u64 rounded(int unit, bool away) const {
    const int dropped = unit - exponent;
    if (dropped > 64) return 0;
    const u64 halves = digits >> (dropped - 1), kept = halves >> 1;
    return kept + (halves & 1 && (away || kept & 1 || digits << (65 - dropped)));
  }
};

// whole 10^power, for a whole that is not 0 and |power| <= 400.
template <int Limbs = 36> OUT_OF_LINE StickyNumber times_power_of_ten(u64 whole, int power) {
  const int fives = power < 0 ? -power : power;
  // A quotient needs room below the point: 5 is less than 2^(7/3).
  const int point = 3 + (power < 0 ? fives * 7 / 96 + 1 : 0);
  u32 limbs[Limbs];
  for (int i = 0; i < point; i++) limbs[i] = 0;
  limbs[point] = u32(whole), limbs[point + 1] = u32(whole >> 32);
  int count = point + 2;
  bool sticky = false;
  for (int left = fives; left > 0; left -= 13) {
    u64 factor = 1, carry = 0;
    for (int i = 0; i < 13 && i < left; i++) factor *= 5;
    if (power > 0) {
      for (int i = 0; i < count; i++, carry >>= 32) limbs[i] = u32(carry += limbs[i] * factor);
      if (carry) limbs[count++] = u32(carry);
    } else {
      for (int i = count - 1; i >= 0; i--, carry %= factor) limbs[i] = u32((carry = carry << 32 | limbs[i]) / factor);
      sticky |= carry != 0;
    }
  }
  while (!limbs[count - 1]) count--;
  StickyNumber result = {u64(limbs[count - 1]) << 32 | limbs[count - 2], 32 * (count - 2 - point) + power};
  u32& next = limbs[count - 3];
  for (; !(result.digits >> 63); next <<= 1, result.exponent--) result.digits = result.digits << 1 | next >> 31;
  for (int i = 0; i < count - 2; i++) sticky |= limbs[i] != 0;
  result.digits |= sticky;
  return result;
}

// On the bits of a number that is not negative.
template <class T> KERNEL Unsigned<T> round_magnitude(Unsigned<T> x, int decimals, bool away) {
  constexpr int fraction_bits = Format<T>::fraction_bits, least_unit = 1 - Format<T>::bias - fraction_bits;
  if (x == 0 || x >= Format<T>::infinity) return x;
  const int binade = x >> fraction_bits ? int(x >> fraction_bits) - 1 : 0;
  StickyNumber scaled = times_power_of_ten(x - (u64(binade) << fraction_bits), decimals);
  scaled.exponent += least_unit + binade;
  if (scaled.exponent + 63 > fraction_bits) return x;  // it has no such digit
  const u64 whole = scaled.rounded(0, away);
  if (whole == 0) return 0;

  const StickyNumber exact = times_power_of_ten(whole, -decimals);
  const int normal_unit = exact.exponent + 63 - fraction_bits;
  const int unit = normal_unit < least_unit ? least_unit : normal_unit;
  const u64 y = exact.rounded(unit, false) + (u64(unit - least_unit) << fraction_bits);
  return y < Format<T>::infinity ? y : Format<T>::infinity;
}

template <class T> struct RoundFar {
  static KERNEL Attempt<T> apply(Lanes<T> x, Lanes<T>, Lanes<T>) { return {x, is_finite(x)}; }

  static KERNEL Lanes<T> cold(Lanes<T> x, Lanes<T> decimals, Lanes<T> away, Errors<T>& errors) {
    const auto one = [](Unsigned<T> size, Signed<T> places, Unsigned<T> up) {
      return round_magnitude<T>(size, places, up);
    };
    const Lanes<T> in_reach = max(min(decimals, 400), -400);  // of the long integers; further changes no result
    const Lanes<T> y = from_bits(each_lane(one, bits(abs(x)), to_integer(in_reach), bits(away)));
    errors.raise(overflow, is_infinite(y));
    return flip_sign(y, x);
  }
};

}  // namespace fastmath
