// The least and greatest value in each lane. -0 is less than 0 and NaN wins, so their order changes nothing.
#pragma once
#include "../floats.hpp"

namespace fastmath {

// Unsigned for an integer, or the most negative would have no magnitude.
template <class T> using Magnitude = Either<is_float<T>, T, Unsigned<T>>;

template <class T> KERNEL Lanes<Magnitude<T>> magnitude(Lanes<T> x) {
  if constexpr (is_float<T>) return abs(x);
  else if constexpr (is_signed<T>) return bits(max(x, -x));
  else return x;
}

template <class T, bool = is_float<T>> struct Extremes {
  static constexpr T greatest = T(Unsigned<T>(-1) >> int(is_signed<T>));
  Lanes<T> low = greatest, high = T(~greatest);

  KERNEL void add(Lanes<T> x) { low = min(x, low), high = max(x, high); }
  KERNEL void add(const Extremes& other) { low = min(other.low, low), high = max(other.high, high); }
  KERNEL Lanes<T> lows() const { return low; }
  KERNEL Lanes<T> highs() const { return high; }
};

template <class T> struct Extremes<T, true> {
  Lanes<T> low = infinity<T>(), high = -infinity<T>();
  Lanes<Unsigned<T>> in_any = 0, in_all = Unsigned<T>(-1);  // the bits of the values, for the sign of a zero
  Mask<T> has_nan = {};

  KERNEL void add(Lanes<T> x) {
    low = min(x, low), high = max(x, high);
    in_any = in_any | bits(x), in_all = in_all & bits(x);
    has_nan = has_nan | is_nan(x);
  }

  KERNEL void add_if_finite(Lanes<T> x) {
    const Lanes<T> for_low = select(is_finite(x), x, infinity<T>()), for_high = select(is_finite(x), x, -infinity<T>());
    low = min(for_low, low), high = max(for_high, high);
    in_any = in_any | bits(for_low), in_all = in_all & bits(for_high);
  }

  KERNEL void add(const Extremes& other) {
    low = min(other.low, low), high = max(other.high, high);
    in_any = in_any | other.in_any, in_all = in_all & other.in_all;
    has_nan = has_nan | other.has_nan;
  }

  KERNEL Lanes<T> lows() const { return select(has_nan, not_a_number<T>(), copysign(low, from_bits(in_any))); }
  KERNEL Lanes<T> highs() const { return select(has_nan, not_a_number<T>(), copysign(high, from_bits(in_all))); }
};

}  // namespace fastmath
