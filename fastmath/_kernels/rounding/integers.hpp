// Rounding an integer to tens, hundreds and so on.
#pragma once
#include "../division/quotient.hpp"

namespace fastmath {

// It takes half of the power of ten, which the type can hold whenever any result is not 0. Otherwise `half` is 0.
template <class T> struct RoundInteger {
  using Bits = Lanes<Unsigned<T>>;

  static KERNEL Attempt<T> apply(Lanes<T> x, Lanes<T> half, Lanes<T> away) {
    const Bits size = magnitude(x), step = bits(half), halves = unsigned_quotient(size, step);
    const Mask<T> tie_stays = (halves * step == size) & ((halves & 2) == 0) & (away == 0);
    const Mask<T> up = ((halves & 1) != 0) & (step != 0) & !tie_stays;
    const Bits below = (halves & ~Bits(1)) * step, largest = Unsigned<T>(-1) >> int(is_signed<T>);
    const Lanes<T> y = reinterpret<T>(select(up, below + step + step, below));
    return {select(x < 0, -y, y), up & ((largest - below) >> 1 < step)};
  }

  static KERNEL Lanes<T> cold(Lanes<T> x, Lanes<T> half, Lanes<T> away, Errors<T>& errors) {
    const Attempt<T> wrapped = apply(x, half, away);
    errors.raise(overflow, wrapped.rare);
    return wrapped.value;
  }
};

}  // namespace fastmath
