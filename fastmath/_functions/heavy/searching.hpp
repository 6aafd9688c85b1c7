// Binary searches of many keys at once. They take the same steps with no branch, so their loads overlap.
#pragma once
#include <algorithm>
#include <atomic>
#include <cstddef>

#include "threads.hpp"

namespace fastmath::searching {

using std::ptrdiff_t;

constexpr ptrdiff_t batch = 128, keys_for_a_thread = 1 << 13;

// A key that is NaN comes after all. The table has none.
template <bool IsRight, class T> bool comes_before(T entry, T key) {
  return IsRight ? !(key < entry) : !(key <= entry);
}

// For each of up to a batch of keys, how many entries come before it.
template <bool IsRight, class T>
void rank(const T* table, ptrdiff_t length, const T* keys, ptrdiff_t count, ptrdiff_t* __restrict ranks) {
  ptrdiff_t first = 0;
  if (std::adjacent_find(keys, keys + count, [](T a, T b) { return !(a <= b); }) == keys + count) {
    const auto rank_of = [&](T key) {
      return std::partition_point(table, table + length, [=](T x) { return comes_before<IsRight>(x, key); }) - table;
    };
    first = rank_of(keys[0]), length = rank_of(keys[count - 1]) - first;
  }
  std::fill_n(ranks, count, first);
  for (ptrdiff_t half; length; length -= half) {
    half = std::max<ptrdiff_t>(length / 2, 1);
    const T* const probes = table + half - 1;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++) {
      ranks[i] += half & -ptrdiff_t(comes_before<IsRight>(probes[ranks[i]], keys[i]));
    }
  }
}

template <class Work> void in_batches(const Threads& threads, ptrdiff_t count, Work work) {
  constexpr ptrdiff_t share = 32 * batch;
  std::atomic<ptrdiff_t> next{0};
  threads.run(count / keys_for_a_thread, [&] {
    for (ptrdiff_t first; (first = next.fetch_add(share)) < count;) {
      for (const ptrdiff_t end = std::min(first + share, count); first < end; first += batch) {
        work(first, std::min(batch, end - first));
      }
    }
  });
}

template <class T> void search(const Threads& threads, const T* table, ptrdiff_t length, const T* keys, ptrdiff_t count,
                               bool is_right, ptrdiff_t* ranks) {
  in_batches(threads, count, [&](ptrdiff_t first, ptrdiff_t n) {
    (is_right ? rank<true, T> : rank<false, T>)(table, length, keys + first, n, ranks + first);
  });
}

struct Curve {
  const double *xs, *ys, *slopes;  // the slope from each point to the next
  ptrdiff_t length;
  double left, right;  // its values beyond the ends
};

// Returns false if it has made a NaN of numbers, for which NumPy has further rules.
inline bool interpolate(const Threads& threads, const Curve& curve, const double* keys, ptrdiff_t count,
                        double* values) {
  std::atomic<bool> is_usual = true;
  in_batches(threads, count, [&, curve](ptrdiff_t first, ptrdiff_t n) {
    ptrdiff_t ranks[batch];
    rank<true>(curve.xs, curve.length, keys + first, n, ranks);
    for (ptrdiff_t i = 0; i < n; i++) {
      const double x = keys[first + i];
      const ptrdiff_t k = ranks[i] - 1;
      double& y = values[first + i];
      if (k < 0) y = curve.left;
      else if (x == curve.xs[k]) y = curve.ys[k];
      else if (k == curve.length - 1) y = x == x ? curve.right : x;
      else if (y = curve.slopes[k] * (x - curve.xs[k]) + curve.ys[k]; y != y) is_usual = false;
    }
  });
  return is_usual;
}

}  // namespace fastmath::searching
