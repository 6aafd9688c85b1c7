// The strips of `argmin` and `argmax`. Where there is no NaN, one comparison in the terms' own type is enough.
#pragma once
#include "strips.hpp"

#if defined(FASTMATH_VECTOR_BYTES)
namespace fastmath {

template <class T> struct Argmin;
template <class T> struct Argmax;

template <class T, class Kind, bool Greatest> class PlaceStrips {
  using V = Lanes<T>;
  using State = typename Kind::State;
  static constexpr int state_count = side_by_side<Kind>, parts = V::width / F64::width, vectors = state_count / parts;

  static KERNEL Mask<T> beats(V x, V best) { return Greatest ? x > best : x < best; }
  static KERNEL V better(V x, V best) { return Greatest ? max(x, best) : min(x, best); }
  static KERNEL F64 part_of(F64 x, int) { return x; }
  static KERNEL F64 part_of(F32 x, int half) { return Widened(x)[half]; }

  // Calls `take` with each vector and its k. Returns false for a NaN, and perhaps for infinities of both signs.
  template <class Take> static KERNEL bool visit_numbers(const Strip<T>& strip, Take take) {
    Mask<T> may_have_nan = {};
    strip.template visit<vectors>([&](const T* terms) __attribute__((always_inline)) {
      V sum;
      UNROLLED for (int k = 0; k < vectors; k++) {
        const V x = Memory<V>::load(terms + k * V::width);
        take(x, k), sum = k ? sum + x : x;
      }
      may_have_nan = may_have_nan | is_nan(sum);
    });
    return !any(may_have_nan);
  }

 public:
  static constexpr bool exists = is_float<T>;

  template <bool Merges> static KERNEL bool fold(State* found, const Strip<T>& strip) {
    V best[vectors], at[vectors], position = 0;
    UNROLLED for (int k = 0; k < vectors; k++) best[k] = Memory<V>::load(strip.terms + k * V::width), at[k] = 0;
    const auto take = [&](V x, int k) __attribute__((always_inline)) {
      at[k] = select(beats(x, best[k]), position, at[k]), best[k] = better(x, best[k]);
      if (k == vectors - 1) position = position + 1;
    };
    if (!visit_numbers(strip, take)) return false;
    UNROLLED for (int k = 0; k < state_count; k++) {
      const I64 index = signed_bits(part_of(at[k / parts], k % parts) + 0x1p52) - signed_bits(F64(0x1p52));
      State state = {part_of(best[k / parts], k % parts), index};
      strip.template place<Kind>(state, k);
      if (Merges && k) Kind::merge(*found, state);
      else found[k] = state;
    }
    return true;
  }

  // Few of a long row's strips hold a new extreme, and the others need no places.
  static KERNEL bool cannot_beat(const State& earlier, const Strip<T>& strip) {
    V record = T(earlier.best.raw[0]), best[vectors];
    UNROLLED for (int i = 1; i < F64::width; i++) record = better(T(earlier.best.raw[i]), record);
    UNROLLED for (int k = 0; k < vectors; k++) best[k] = record;
    const auto take = [&](V x, int k) __attribute__((always_inline)) { best[k] = better(x, best[k]); };
    if (!visit_numbers(strip, take)) return false;
    UNROLLED for (int k = 1; k < vectors; k++) best[0] = better(best[k], best[0]);
    return !any(beats(best[0], record));
  }
};

template <class T> struct WholeStrips<Argmin<T>> : PlaceStrips<T, Argmin<T>, false> {};
template <class T> struct WholeStrips<Argmax<T>> : PlaceStrips<T, Argmax<T>, true> {};

}  // namespace fastmath
#endif
