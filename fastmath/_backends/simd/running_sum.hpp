// An exact sum that is rounded after each term, at a cost that does not grow with the range of the terms.
#pragma once
#include "states.hpp"
#include "stand_ins.hpp"

namespace fastmath {

// Its digits are those of `StandIn::of_digits`, and a bit for each tells whether it is 0. So the first three, and the
// first after those, are found at once. A scan has no `initial` but the sign of zero.
template <class Kind> class RunningSum {
  using Exact = typename Kind::Exact;
  using State = typename Exact::State;
  using Sums = typename Exact::Sums;
  using T = typename Kind::Term;
  using L = FoldLanes<Kind>;
  using Count = std::ptrdiff_t;
  // Zeros below the lowest digit make up the three. The last of them counts as in use, so that some digit always is.
  static constexpr int below = 4, count = below + Sums::count, at_a_time = 64;
  using Bits = Either<(count > 64), unsigned __int128, u64>;

  i64 digits_[count] = {};
  Bits in_use_ = 0;
  Census census_ = {};

  static KERNEL int highest(Bits bits) {
    if constexpr (sizeof bits > 8) {
      if (bits >> 64) return 127 - __builtin_clzll(u64(bits >> 64));
    }
    return 63 - __builtin_clzll(u64(bits) | 1);
  }

  static KERNEL bool has_digits(f64 x) { return Census().count<false>(x); }

  // Leaves the digit within ±2^31, and returns the carry.
  KERNEL i64 add_at(int k, i64 x) {
    const i64 sum = digits_[k] + x;
    return digits_[k] = i32(sum), (sum - i32(sum)) >> 32;
  }

  // A carry stops at the first digit with room for it. Having been carried from, a digit has room for many either way.
  KERNEL void add(Unpacked x, Bits& in_use) {
    const unsigned position = x.exponent - Sums::lowest, at = below + position / 32, shift = position % 32;
    const i64 whole = (i64(x.whole) ^ -i64(x.is_negative)) + x.is_negative;
    digits_[at + 2] += add_at(at + 1, (whole >> (32 - shift)) + add_at(at, u64(whole) << shift & Sums::digit_mask));
    const auto note = [&](int k, int length, unsigned are_used) {
      in_use = (in_use & ~(Bits((1 << length) - 1) << k)) | Bits(are_used) << k;
    };
    note(at, 3, (digits_[at] != 0) | (digits_[at + 1] != 0) << 1 | (digits_[at + 2] != 0) << 2);
    for (int k = at + 2; std::abs(digits_[k]) > 3ll << 30; k++) {
      digits_[k + 1] += add_at(k, 0);
      note(k, 2, (digits_[k] != 0) | (digits_[k + 1] != 0) << 1);
    }
  }

 public:
  KERNEL RunningSum() {}

  KERNEL explicit RunningSum(const State& state) : census_(state.census) {
    i64 carried = 0;
    for (int k = below; k < count; k++) {
      carried = add_at(k, state.sum.of[k - below] + carried), in_use_ |= Bits(digits_[k] != 0) << k;
    }
  }

  KERNEL void store(State& state) const {
    std::copy_n(digits_ + below, Sums::count, state.sum.of), state.census = census_;
  }

  // Returns the errors.
  OUT_OF_LINE int scan(const T* x, Count x_step, T* y, Count y_step, Count length, const FoldOptions& options) {
    alignas(64) i64 windows[4][at_a_time], tops[at_a_time];  // the first three digits, and the rest's sign
    alignas(64) f64 specials[at_a_time];  // the result if its digits do not give it, or else +0
    alignas(64) f64 terms[at_a_time];
    alignas(64) T results[at_a_time];
    Bits in_use = in_use_;
    Census census = census_;
    int errors = 0;
    for (Count done = 0; done < length; done += at_a_time) {
      const int size = int(std::min<Count>(at_a_time, length - done));
      // The census has a loop of its own, since with it the digits' loop would run out of registers.
      bool are_ordinary = census.special_sum<Exact::skips_nan>(errors) == 0;
      for (int i = 0; i < size; i++) are_ordinary &= has_digits(terms[i] = widened(x[(done + i) * x_step]));
      if (are_ordinary) census.terms += size, std::fill_n(specials, at_a_time, 0.0);
      for (int i = 0; !are_ordinary && i < size; i++) {
        if (!census.count<Exact::skips_nan>(terms[i])) terms[i] = 0;
        const bool is_negative_zero = census.has_only_negative_zeros() && keeps_negative_zero(options);
        specials[i] = is_negative_zero ? -0.0 : census.special_sum<Exact::skips_nan>(errors);
      }
      for (int i = 0; i < size; i++) {
        if (bit_cast<u64>(terms[i])) add(Unpacked(terms[i]), in_use);
        const int top = highest(in_use | 1 << (below - 1));
        UNROLLED for (int k = 0; k < 3; k++) windows[k][i] = digits_[top - k];
        windows[3][i] = digits_[highest(in_use & ((Bits(1) << (top - 2)) - 1))], tops[i] = top - below;
      }
      for (int i = 0; i < size; i += L::width) {
        const auto digit = [&](int k) { return to_float(Memory<I64>::load(windows[k] + i)); };
        const I64 exponent = signed_bits(bits(Memory<I64>::load(tops + i)) << 5) + Sums::lowest;
        const StandIn total = StandIn::of_digits(digit(0), digit(1), digit(2), 0, digit(3), exponent);
        const F64 sum = total.sum<T>(options.to_odd), special = Memory<F64>::load(specials + i);
        if (any(overflows<T>(sum) & (special == 0) & L::lanes_between(0, size - i))) errors |= 1 << overflow;
        L::store(results + i, select(bits(special) != 0, special, sum));
      }
      for (int i = 0; i < size; i++) y[(done + i) * y_step] = results[i];
    }
    return in_use_ = in_use, census_ = census, errors;
  }
};

}  // namespace fastmath
