// The next float, and the distance to it. A float's neighbours are those of its bits, so halves are not widened.
#pragma once
#include "../arithmetic/shifts.hpp"
#include "../halves.hpp"

namespace fastmath {

template <class T> struct Neighbours {
  using V = Lanes<Stored<T>>;
  using Bits = Lanes<Unsigned<Stored<T>>>;
  using Truths = Mask<Stored<T>>;

  static KERNEL auto size_of(V x) { return signed_bits(bits(x) & (Format<T>::sign - 1)); }
  static KERNEL auto infinite() { return signed_bits(Bits(Format<T>::infinity)); }
  static KERNEL V with_bits(Bits x) { return reinterpret<Stored<T>>(x); }
  static KERNEL V not_a_number() { return with_bits(Format<T>::infinity | Format<T>::quiet); }
  static KERNEL Truths is_tiny(V x) { return (bits(x) & Format<T>::infinity) == 0; }
  static KERNEL Truths is_special(V x) { return size_of(x) >= infinite(); }
};

// As in C, a step to infinity overflows and one below the normal floats underflows. NumPy's halves do not underflow.
template <class T> struct Nextafter : Neighbours<T> {
  using N = Neighbours<T>;
  using V = typename N::V;

  static KERNEL Attempt<Stored<T>> apply(V x, V y) {
    const auto is_outwards = (signed_bits(bits(x) ^ bits(y)) >= 0) & (N::size_of(y) > N::size_of(x));
    const V next = select(bits(x) == bits(y), y, N::with_bits(select(is_outwards, bits(x) + 1, bits(x) - 1)));
    const auto is_near_an_end = N::is_tiny(x) | N::is_tiny(next) | N::is_special(x) | N::is_special(next);
    return {next, is_near_an_end | (N::size_of(y) > N::infinite())};
  }

  static KERNEL V cold(V x, V y, Errors<Stored<T>>& errors) {
    const auto is_nan = (N::size_of(x) > N::infinite()) | (N::size_of(y) > N::infinite());
    const auto stays = (bits(x) == bits(y)) | ((N::size_of(x) | N::size_of(y)) == 0);
    const V next = select(N::size_of(x) == 0, N::with_bits((bits(y) & Format<T>::sign) | 1), apply(x, y).value);
    errors.raise(overflow, N::is_special(next) & !(is_nan | stays));
    if constexpr (is_float<T>) errors.raise(underflow, N::is_tiny(next) & !(is_nan | stays));
    return select(is_nan, N::not_a_number(), select(stays, y, next));
  }
};

// The distance to the next float away from zero, with the sign of x. Either zero's is positive.
template <class T> struct Spacing : Neighbours<T> {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) {
    return {from_bits(bits(x) + 1) - x, outside(abs(x), Format<T>::smallest_normal, below_largest())};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    const V next = from_bits(select(x == 0, 0, bits(x)) + 1);
    errors.raise(overflow, abs(x) == Format<T>::largest);
    errors.raise(underflow, Neighbours<T>::is_tiny(next) & (x != 0));
    return select(is_finite(x), next - x, not_a_number<T>());
  }

  static KERNEL T below_largest() { return bit_cast<T>(Format<T>::infinity - 2); }
};

// NumPy's float16 has the distance to the next float upwards, and ml_dtypes' bfloat16 gives -0 its sign too.
template <class T> struct SpacingOfHalf : Neighbours<T> {
  using N = Neighbours<T>;
  using V = Lanes<u16>;
  static constexpr bool is_upwards = is_same<T, f16>;
  static constexpr int digits = Format<T>::fraction_bits;

  static KERNEL Attempt<u16> apply(V x) {
    const V size = bits(N::size_of(x)), nearer = is_upwards ? size - min(size, x >> 15) : size;
    const V exponent = max(nearer >> digits, 1);
    const V distance = select(exponent > digits, (exponent - digits) << digits, shifted_each<true>(V(1), exponent - 1));
    return {distance | sign_of(x), (nearer >= Format<T>::infinity - 1) | N::is_special(x)};
  }

  static KERNEL V cold(V x, Errors<u16>& errors) {
    errors.raise(overflow, !N::is_special(x));
    if constexpr (!is_upwards) errors.raise(invalid, N::size_of(x) == N::infinite());
    return select(N::is_special(x), N::not_a_number(), sign_of(x) | Format<T>::infinity);
  }

  static KERNEL V sign_of(V x) { return is_upwards ? V(0) : x & Format<T>::sign; }
};
template <> struct Spacing<f16> : SpacingOfHalf<f16> {};
template <> struct Spacing<bf16> : SpacingOfHalf<bf16> {};

// Before NumPy 2.6, a float16 infinity or NaN is an invalid value.
template <class T> struct StrictSpacing : SpacingOfHalf<T> {
  static KERNEL Lanes<u16> cold(Lanes<u16> x, Errors<u16>& errors) {
    errors.raise(invalid, Neighbours<T>::is_special(x));
    return SpacingOfHalf<T>::cold(x, errors);
  }
};

}  // namespace fastmath
