// The exact sum of the squared distances from the mean, in each lane of a vector.
#pragma once
#include "lane_digits.hpp"

namespace fastmath {

// A Leading in each lane. Its last bit does not tell whether more follow.
struct LaneLeading {
  U64 high, low;
  I64 exponent;
};

// It is (n sum(x^2) - sum(x)^2) / n, for an n below 2^16. Every lane goes through the digits that any has in use.
template <class Sums, class Squares>
OUT_OF_LINE LaneLeading take_squared_distances(LaneDigits<Sums>& sum, LaneDigits<Squares>& squares, F64 count,
                                               bool is_about_zero) {
  using Count = std::ptrdiff_t;
  constexpr i64 mask = Sums::digit_mask;
  constexpr Count width = F64::width, below = 5;  // how many digits the quotient needs after the point
  const auto of_squares = squares.in_use();
  auto of_sum = sum.in_use();
  if (!any(sum.digit(of_sum.first) != 0)) of_sum = {of_squares.first / 2, of_squares.first / 2};  // it is 0
  const Count first = std::min(of_squares.first, 2 * of_sum.first), end = std::max(of_squares.end + 1, 2 * of_sum.end);
  if (is_about_zero) count = 1;

  I64 total[2 * Sums::count + 2], digits[Sums::count], carried = 0;
  for (Count k = first; k < end; k++) {
    const I64 word = k < of_squares.end ? squares.take_digit(k) : 0;
    total[k] = ((word & mask) + carried) * to_integer(count), carried = word >> 32;
  }
  for (Count k = of_sum.first; k < of_sum.end; k++) {
    const I64 word = sum.take_digit(k) + carried + (1ll << 31);
    digits[k] = (word & mask) - (1ll << 31), carried = word >> 32;
  }
  for (Count i = of_sum.first; !is_about_zero && i < of_sum.end; i++) {
    for (Count j = i; j < of_sum.end; j++) {
      const I64 product = digits[i] * digits[j], low = product & mask, high = product >> 32;
      total[i + j] = total[i + j] - (i == j ? low : low + low);
      total[i + j + 1] = total[i + j + 1] - (i == j ? high : high + high);
    }
  }

  alignas(64) u64 dividend[256 * width];
  static_assert(below + 2 * Sums::count + 2 <= 256);
  UNROLLED for (Count k = 0; k < below; k++) Memory<U64>::store(dividend + (first + k) * width, 0);
  U64 top = 0;
  carried = 0;
  for (Count k = first; k < end; k++) {
    const I64 word = total[k] + carried, digit = word & mask;
    Memory<U64>::store(dividend + (below + k) * width, bits(digit));
    top = select(digit != 0, U64(below + k), top), carried = word >> 32;
  }

  // Each step of a long division waits for the last, so only a lane's leading digits are divided.
  const U64 at = in_own_lane(roughly_greater(top, first + below));
  const F64 inverse = 1 / count;
  F64 remainder = 0;
  U64 quotient[below + 1];
  UNROLLED for (Count k = 0; k <= below; k++) {
    remainder = mul_add(remainder, 0x1p32, to_float(signed_bits(lookup(dividend, at - k * width))));
    const F64 digit = floor((remainder + 0.5) * inverse);
    remainder = mul_add(-digit, count, remainder), quotient[k] = bits(to_integer(digit));
  }
  const auto starts_lower = (quotient[0] == 0) & (top != 0);
  top = select(starts_lower, top - 1, top);
  const auto under = [&](int by) { return select(starts_lower, quotient[by + 1], quotient[by]); };
  const U64 head = under(0), middle = under(1) << 32 | under(2), tail = under(3) << 32 | under(4);
  const U64 length = (bits(to_float(signed_bits(head | 1))) >> 52) - 1022;
  return {head << (64 - length) | middle >> length, middle << (64 - length) | tail >> length,
          signed_bits((top << 5) + length) + (Squares::lowest - 32 * below - 1)};
}

}  // namespace fastmath
