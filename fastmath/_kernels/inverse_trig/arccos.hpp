// acos(x) is pi/2 - asin(x) up to ±1/2. Beyond, it is 2 asin(sqrt((1 - |x|) / 2)), or pi less that.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   arccos float32: 0.681 at 0x1.164fa2p-1
//   arccos float64: 0.734 at 0x1.2020ea0badd8ep-1
#pragma once
#include "arcsin.hpp"

namespace fastmath {

template <class T> struct Arccos {
  using V = Lanes<T>;
  static constexpr int unroll = is_same<T, f32> ? 4 : 2;

  static KERNEL Attempt<T> apply(V x) {
    const V magnitude = abs(x);
    const ArcsinReduced<T> reduced(magnitude);
    const V s = flip_sign(select(reduced.beyond_half, reduced.root, -magnitude), x);
    const V eighths = 2 - select(reduced.beyond_half, flip_sign(V(2), x), 0);
    return {reduced.plus_eighths_of_a_turn(s, eighths), signed_bits(magnitude) > signed_bits(V(1))};
  }

  static KERNEL V cold(V x, Errors<T>& errors) { return invalid_beyond_one(x, x + x, errors); }
};

}  // namespace fastmath
