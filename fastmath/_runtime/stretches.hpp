// Shares out stretches of elements that each take about as long as a copy.
#pragma once
#include <algorithm>
#include <atomic>
#include <cstddef>

#include "pool.hpp"

namespace fastmath {

// Calls work(first, length) for each, on at most `limit` threads. With 0, the limit is the process's.
template <class Work> void in_stretches(std::ptrdiff_t count, int limit, Work work) {
  constexpr std::ptrdiff_t least_for_a_thread = 1 << 14, least_worth_waking = 1 << 18, longest = 1 << 16;
  const int threads = int(std::min<std::ptrdiff_t>(count / least_for_a_thread, limit ? limit : thread_limit()));
  if (threads < 2) return work(0, count);
  const std::ptrdiff_t length = std::min(longest, (count / threads + 64) & -64);
  std::atomic<std::ptrdiff_t> next{0};
  auto share = [&] {
    for (std::ptrdiff_t first; (first = next.fetch_add(length)) < count;) work(first, std::min(length, count - first));
  };
  const auto call = [](void* argument, bool) { (*static_cast<decltype(share)*>(argument))(); };
  run_in_parallel(threads, call, &share, count < least_worth_waking);
}

}  // namespace fastmath
