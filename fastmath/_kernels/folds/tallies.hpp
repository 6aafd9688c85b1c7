// The folds of a histogram, as a GPU's thread runs them. _backends/simd/tallies.hpp has the CPU's loops.
//
// A tally's state is a table with a total for each slot, in several copies so that a crowded slot is not fought over.
// The caller makes it of zeros, and adds up the copies. Threads share it, each through an object of its own.
#pragma once
#include "../elements.hpp"
#include "../histogram/binning.hpp"
#include "../histogram/blocks.hpp"
#include "fold.hpp"

namespace fastmath {

template <class T> class Slots {
 public:
  KERNEL explicit Slots(const u8* parameters) : binning_(binning_in<T>(parameters)), parameters_(parameters) {}

  KERNEL i32 count() const { return binning_.last_slot + 2; }
  KERNEL i32 of(T x) const { return binning_.magnitudes ? search(magnitude_of(x)) : search(x); }

 private:
  using Real = Guessing<T>;
  const Binning<Real> binning_;
  const u8* const parameters_;

  template <class Threshold> KERNEL i32 search(Threshold value) const {
    const Lanes<Threshold> x = value;
    if constexpr (is_float<T>) {
      if (binning_.omits_nonfinite && !any(is_finite(x))) return binning_.last_slot + 1;
    }
    const i32 at = position_of(Real(value)).raw;
    i32 slot = at >> binning_.fraction_bits;
    if ((at & fraction_mask(binning_)) >= binning_.doubt) return slot;
    for (i32 step = binning_.first_step; step; step /= 2) {
      const i32 lower = slot > step ? slot - step : 0;
      if (!any(x >= static_cast<const Threshold*>(thresholds_in(parameters_))[lower])) slot = lower;
    }
    return slot;
  }

  KERNEL I32 position_of(Real x) const {
    const Real wide = coordinate(binning_, Lanes<Real>(x)).raw;
    F32 narrow;
    if constexpr (is_same<Real, f32>) narrow = wide;
    else narrow = convert<f64, f32>(wide);
    return any(F32(binning_.per_octave) != 0) ? position<true>(binning_, narrow) : position<false>(binning_, narrow);
  }
};

// A run of values in one slot is added at once, and few slots are counted in the block's own memory first.
// Every thread of a block must make one of these and finish it, and a block must have fewer than 2^32 values.
template <class T> class Count {
 public:
  using Total = u64;

  KERNEL Count(const u8* parameters, u64* counts, u32* in_block)
      : slots_(parameters), counts_(counts), in_block_(slots_.count() > words_in_block ? nullptr : in_block) {
    if (!in_block_) return;
    for (i32 slot = place_in_block(); slot < slots_.count(); slot += block_size()) in_block_[slot] = 0;
    wait_for_block();
  }

  KERNEL void add(T x) {
    const i32 slot = slots_.of(x);
    if (slot != current_) end_run();
    current_ = slot;
    run_++;
  }

  KERNEL void finish() {
    end_run();
    if (!in_block_) return;
    wait_for_block();
    for (i32 slot = place_in_block(); slot < slots_.count(); slot += block_size()) {
      if (in_block_[slot]) fetch_and_add(counts_ + slot, u64(in_block_[slot]));
    }
  }

 private:
  const Slots<T> slots_;
  u64* const counts_;
  u32* const in_block_;
  i32 current_ = 0;
  u32 run_ = 0;

  KERNEL void end_run() {
    if (run_ && in_block_) fetch_and_add(in_block_ + current_, run_);
    else if (run_) fetch_and_add(counts_ + current_, u64(run_));
    run_ = 0;
  }
};

// Integers wrap. A total of floats is two: the rounded sum, and what rounding lost, which is known exactly because an
// atomic addition tells what it added to.
template <class T, class Weight> class Weigh {
 public:
  using Total = Weight;

  KERNEL Weigh(const u8* parameters, Total* totals, u32*) : slots_(parameters), totals_(totals) {}
  KERNEL void finish() {}

  KERNEL void add(T x, Weight weight) {
    Total* const total = totals_ + slots_.of(x) * (is_float<Total> ? 2 : 1);
    const Total before = fetch_and_add(total, weight);
    if constexpr (is_float<Total>) {
      const Total lost = exact_sum(F64(before), F64(weight)).lo.raw;
      if (lost != 0) fetch_and_add(total + 1, lost);
    }
  }

 private:
  const Slots<T> slots_;
  Total* const totals_;
};

}  // namespace fastmath
