// A `Digits` in each lane of a vector.
#pragma once
#include "memory.hpp"
#include "stand_ins.hpp"

namespace fastmath {

// In a table whose entries are vectors: where each lane finds its own part of an entry.
KERNEL U64 in_own_lane(U64 entry) {
  u64 numbers[U64::width];
  for (int i = 0; i < U64::width; i++) numbers[i] = i;
  return entry * U64::width + Memory<U64>::load(numbers);
}

// ±whole * 2^position, in units of a Digits' lowest.
struct Placed {
  U64 whole, position;
  Mask<f64> is_negative;

  // Of a float64 that is 0, or whose last bit is no lower than 2^Lowest.
  template <int Lowest> static KERNEL Placed of(F64 x) {
    constexpr u64 least_field = 1075 + Lowest;
    const U64 size = bits(abs(x)), field = size >> 52, position = roughly_greater(field, least_field) - least_field;
    return {size - ((roughly_greater(field, 1) - 1) << 52), position, has_sign_bit(x)};
  }
};

// It has room for 512 terms or squares, and is 0 again once it has been read.
template <class Scalar> class LaneDigits {
  using Count = std::ptrdiff_t;
  static constexpr Count width = F64::width, count = Scalar::count;
  alignas(64) i64 words_[count * width] = {};

 public:
  KERNEL I64 digit(Count k) const { return Memory<I64>::load(words_ + k * width); }

  KERNEL I64 take_digit(Count k) {
    const I64 x = digit(k);
    return Memory<I64>::store(words_ + k * width, 0), x;
  }

  // The digits in use in any lane, and one more for their carry.
  KERNEL typename Scalar::Span in_use() const {
    Count first = 0, end = count - 1;
    while (end > 0 && !any(digit(end - 1) != 0)) end--;
    while (first < end && !any(digit(first) != 0)) first++;
    return {int(first), int(end + 1)};
  }

  // `term(i)` is Placed, with at most 54 bits. Vectors split each between two digits, which are then added one by one.
  template <class Term> KERNEL void add(Count length, Term term) {
    constexpr Count at_a_time = 128 / width;
    alignas(64) u64 places[at_a_time * width];
    alignas(64) i64 lows[at_a_time * width], highs[at_a_time * width];
    for (Count done = 0; done < length; done += at_a_time) {
      const Count size = std::min(at_a_time, length - done);
      for (Count i = 0; i < size; i++) {
        const Placed x = term(done + i);
        const U64 shift = x.position & 31, sign = ones_where<f64>(x.is_negative);
        const auto with_sign = [&](U64 part) { return signed_bits((part ^ sign) - sign); };
        Memory<U64>::store(places + i * width, x.position & ~31ull);
        Memory<I64>::store(lows + i * width, with_sign((x.whole << shift) & Scalar::digit_mask));
        Memory<I64>::store(highs + i * width, with_sign(x.whole >> (32 - shift)));
      }
      for (Count i = 0; i < size * width; i += width) {
        UNROLLED for (Count lane = 0; lane < width; lane++) {
          const u64 place = places[i + lane], offset = width < 4 ? place / 4 * width : place * (width / 4);
          i64* const word = reinterpret_cast<i64*>(reinterpret_cast<char*>(words_) + offset) + lane;
          word[0] += lows[i + lane], word[width] += highs[i + lane];
        }
      }
    }
  }

  // Adds the first lanes to Digits that are `step` bytes apart. No word of those grows by more than 2^36.
  KERNEL void move_to(Scalar& first, Count step, int lanes) {
    const auto span = in_use();
    I64 carried = 0;
    for (Count k = span.first; k < span.end; k++) {
      const I64 x = take_digit(k);
      i64 parts[width], total = 0;
      Memory<I64>::store(parts, (x & i64(Scalar::digit_mask)) + carried), carried = x >> 32;
      if (!step) UNROLLED for (Count i = 0; i < width; i++) total += parts[i];
      first.of[k] += total;
      for (Count i = 0; step && i < lanes; i++) first.of[k + i * step / 8] += parts[i];
    }
  }

  // Each digit is made to lie within ±2^31. Here it has 2^31 added, which keeps the carries unsigned.
  KERNEL StandIn take_stand_in() {
    constexpr u64 zero = 1ull << 31;
    constexpr Count below = 4;
    // At below + k: the place and value of the last digit up to the digit k that is not 0.
    alignas(64) u64 latest_up_to[128 * width];
    static_assert(below + count <= 128);
    const auto span = in_use();
    U64 carried = zero, place = u64(span.first) << 32, latest = place | zero;
    UNROLLED for (Count k = 0; k < below; k++) Memory<U64>::store(latest_up_to + (span.first + k) * width, latest);
    for (Count k = span.first; k < span.end; k++, place = place + (1ull << 32)) {
      const U64 sum = (bits(take_digit(k)) ^ (1ull << 63)) + carried, value = sum & Scalar::digit_mask;
      latest = select(value == zero, latest, place | value), carried = sum >> 32;
      Memory<U64>::store(latest_up_to + (below + k) * width, latest);
    }

    const U64 top = latest >> 32, at = in_own_lane(top);
    const auto value_of = [](U64 x) { return to_float(signed_bits(x & Scalar::digit_mask)) - zero; };
    const auto under = [&](int by) { return lookup(latest_up_to, at + (below - by) * width); };
    const auto digit_under = [&](int by) __attribute__((always_inline)) {
      const U64 found = under(by);
      return select((found >> 32) + by == top, value_of(found), 0);
    };
    return StandIn::of_digits(value_of(latest), digit_under(1), digit_under(2), digit_under(3), value_of(under(4)),
                              signed_bits(top << 5) + Scalar::lowest);
  }
};

}  // namespace fastmath
