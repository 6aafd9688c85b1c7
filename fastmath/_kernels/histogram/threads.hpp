// One GPU thread's part in a range or a histogram. It takes every `count`-th value, from its own number on.
#pragma once
#include "../elements.hpp"
#include "binning.hpp"
#include "blocks.hpp"
#include "extremes.hpp"

namespace fastmath {

struct Thread {
  i64 number, count;
};

// An array in any layout. Axes run from the innermost outwards, and strides are in bytes.
template <class Element, int Dimensions> struct Strided {
  u64 address;
  i64 lengths[Dimensions], strides[Dimensions];

  // `T` holds every value of `Element`, or wraps.
  template <class T> KERNEL T load(i64 index) const {
    i64 offset = 0;
    for (int axis = 0; axis < Dimensions - 1; axis++) {
      offset += index % lengths[axis] * strides[axis];
      index /= lengths[axis];
    }
    const auto x = *reinterpret_cast<const Stored<Element>*>(address + offset + index * strides[Dimensions - 1]);
    if constexpr (is_same<Element, T>) return x;
    else if constexpr (is_same<Element, f16> || is_same<Element, bf16>) return widen<T>(convert<Element, f32>(x));
    else return convert<Element, T>(x);
  }

 private:
  template <class T> static KERNEL T widen(f32 x) {
    if constexpr (is_same<T, f32>) return x;
    else return convert<f32, T>(x);
  }
};

template <bool Magnitudes, class T> KERNEL auto as_binned(T x) {
  if constexpr (Magnitudes) return magnitude(Lanes<T>(x));
  else return Lanes<T>(x);
}

// An integer in the value's order, with NaN above all. _histograms/gpu.py has the inverse.
template <class T> KERNEL u64 order_key(Lanes<T> x) {
  using Word = Unsigned<T>;
  constexpr Word top = Word(1) << (8 * sizeof(T) - 1);
  const Word word = bits(x).raw;
  if constexpr (is_float<T>) return Word(word & top ? ~word : word | top);
  else return Word(is_signed<T> ? word ^ top : word);
}

// `keys` begin as 0. They end as the complement of the least value's key, and the greatest value's key.
template <class T, bool Magnitudes, bool FiniteOnly, class Values>
KERNEL void find_range(Thread thread, i64 size, Values values, u64* keys) {
  Extremes<Either<Magnitudes, Magnitude<T>, T>> extremes;
  for (i64 index = thread.number; index < size; index += thread.count) {
    const auto x = as_binned<Magnitudes>(values.template load<T>(index));
    if constexpr (FiniteOnly) extremes.add_if_finite(x);
    else extremes.add(x);
  }
  raise_to(keys, ~order_key(extremes.lows()));
  raise_to(keys + 1, order_key(extremes.highs()));
}

// A table is a Binning in 64 bytes, and then the thresholds.
template <class T, bool Magnitudes> struct Slots {
  using Real = Guessing<T>;
  using Threshold = Either<Magnitudes, Magnitude<T>, T>;
  const Binning<Real> binning;
  const Threshold* const thresholds;

  KERNEL explicit Slots(const u8* table)
      : binning(*reinterpret_cast<const Binning<Real>*>(table)),
        thresholds(reinterpret_cast<const Threshold*>(table + 64)) {}

  KERNEL i32 of(T value) const {
    const Lanes<Threshold> x = as_binned<Magnitudes>(value);
    if constexpr (is_float<T>) {
      if (binning.omits_nonfinite && !any(is_finite(x))) return binning.last_slot + 1;
    }
    const i32 at = position_of(Real(x.raw)).raw;
    i32 slot = at >> binning.fraction_bits;
    if ((at & fraction_mask(binning)) >= binning.doubt) return slot;
    for (i32 step = binning.first_step; step; step /= 2) {
      const i32 lower = slot > step ? slot - step : 0;
      if (!any(x >= thresholds[lower])) slot = lower;
    }
    return slot;
  }

 private:
  KERNEL I32 position_of(Real x) const {
    const Real wide = coordinate(binning, Lanes<Real>(x)).raw;
    F32 narrow;
    if constexpr (is_same<Real, f32>) narrow = wide;
    else narrow = convert<f64, f32>(wide);
    return any(F32(binning.per_octave) != 0) ? position<true>(binning, narrow) : position<false>(binning, narrow);
  }
};

// A run of values in one slot is added at once, so that a crowded slot is not fought over.
template <class T, bool Magnitudes, class Values, class Count>
KERNEL void count_runs(Thread thread, i64 size, Values values, const Slots<T, Magnitudes>& slots, Count* counts) {
  i32 current = 0;
  Count run = 0;
  for (i64 index = thread.number; index < size; index += thread.count) {
    const i32 slot = slots.of(values.template load<T>(index));
    if (slot != current && run) fetch_and_add(counts + current, run), run = 0;
    current = slot;
    run++;
  }
  if (run) fetch_and_add(counts + current, run);
}

// Few slots are counted in the block's own memory first. Every thread of a block must call this, once, and a
// block must have fewer than 2^32 values.
template <class T, bool Magnitudes, class Values>
KERNEL void count_values(Thread thread, i64 size, Values values, const u8* table, u64* counts) {
  constexpr i32 most_slots_in_block = 4096;
  IN_BLOCK u32 block_counts[most_slots_in_block];
  const Slots<T, Magnitudes> slots(table);
  const i32 slot_count = slots.binning.last_slot + 2;
  if (slot_count > most_slots_in_block) return count_runs(thread, size, values, slots, counts);

  for (i32 slot = place_in_block(); slot < slot_count; slot += block_size()) block_counts[slot] = 0;
  wait_for_block();
  count_runs(thread, size, values, slots, block_counts);
  wait_for_block();
  for (i32 slot = place_in_block(); slot < slot_count; slot += block_size()) {
    if (block_counts[slot]) fetch_and_add(counts + slot, u64(block_counts[slot]));
  }
}

// There are `copies` of the totals, to spread the threads over. Integers wrap. A total of floats is two: the
// rounded sum, and what rounding lost, which is known exactly because an atomic addition tells what it added to.
template <class T, class Total, class Values, class Weights>
KERNEL void add_weights(Thread thread, i64 size, Values values, Weights weights, const u8* table, i64 copies,
                        Total* totals) {
  constexpr i64 parts = is_float<Total> ? 2 : 1;
  const Slots<T, false> slots(table);
  totals += thread.number % copies * (slots.binning.last_slot + 2) * parts;
  for (i64 index = thread.number; index < size; index += thread.count) {
    Total* const total = totals + slots.of(values.template load<T>(index)) * parts;
    const Total weight = weights.template load<Total>(index), before = fetch_and_add(total, weight);
    if constexpr (is_float<Total>) {
      const Total lost = exact_sum(F64(before), F64(weight)).lo.raw;
      if (lost != 0) fetch_and_add(total + 1, lost);
    }
  }
}

}  // namespace fastmath
