// The reducing loops that count the values in each slot, or add up their weights.
#pragma once
#include "slots.hpp"

namespace fastmath {

// The start of a state, as _histograms/tallies.py writes it. The totals follow.
struct TallyHeader {
  const void* binning;
  const void* thresholds;
  std::ptrdiff_t copy_stride;  // between the copies of the counts, or 0 if there is only one
  std::ptrdiff_t unused;
};

// Neighbours are counted in separate copies, or each increment of a crowded slot would wait for the last.
constexpr int count_copies = 8;

// Calls `use(start, count, slots)` for each batch of the tile.
template <class T, class Use> KERNEL void for_each_batch(const Tile& tile, Use use) {
  const auto& header = *reinterpret_cast<const TallyHeader*>(tile.output);
  const auto& binning = *static_cast<const Binning<Guessing<T>>*>(header.binning);
  const T* const values = reinterpret_cast<const T*>(tile.inputs[0]);
  alignas(64) i32 slots[batch];
  std::ptrdiff_t start = 0;
  for (; start + batch <= tile.count; start += batch) {
    find_slots(binning, header.thresholds, values + start, slots);
    use(start, batch, slots);
  }
  if (start == tile.count) return;
  T padded[batch];
  copy_padded(padded, values + start, tile.count - start, batch);
  find_slots(binning, header.thresholds, padded, slots);
  use(start, int(tile.count - start), slots);
}

template <class T> int count_values(const Tile& tile) {
  i64* const counts = reinterpret_cast<i64*>(tile.output + sizeof(TallyHeader));
  const std::ptrdiff_t stride = reinterpret_cast<const TallyHeader*>(tile.output)->copy_stride;
  for_each_batch<T>(tile, [=](std::ptrdiff_t, int count, const i32* slots) __attribute__((always_inline)) {
    int i = 0;
    for (; i + count_copies <= count; i += count_copies) {
#pragma GCC unroll 8
      for (int copy = 0; copy < count_copies; copy++) (counts + copy * stride)[u32(slots[i + copy])]++;
    }
    for (; i < count; i++) counts[slots[i]]++;
  });
  return 0;
}

// Integers wrap. A total of floats is two: the rounded sum, and what rounding lost.
template <class T, class Weight> int add_weights(const Tile& tile) {
  Weight* const totals = reinterpret_cast<Weight*>(tile.output + sizeof(TallyHeader));
  const Weight* const weights = reinterpret_cast<const Weight*>(tile.inputs[1]);
  for_each_batch<T>(tile, [=](std::ptrdiff_t start, int count, const i32* slots) __attribute__((always_inline)) {
    for (int i = 0; i < count; i++) {
      const Weight weight = weights[start + i];
      if constexpr (std::is_integral_v<Weight>) {
        totals[slots[i]] += weight;
      } else {
        Weight* const total = totals + 2 * std::ptrdiff_t(slots[i]);
        const Weight before = total[0], after = before + weight, kept = after - before;
        total[0] = after;
        total[1] += (before - (after - kept)) + (weight - kept);
      }
    }
  });
  return 0;
}

}  // namespace fastmath
