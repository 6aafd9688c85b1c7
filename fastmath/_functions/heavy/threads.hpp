// The pool, for C++ that is compiled into another module than it is.
#pragma once
#include <algorithm>
#include <cstddef>

namespace fastmath {

struct Threads {
  void (*run_in_parallel)(int threads, void (*work)(void*, bool), void* argument, bool is_brief);
  int limit;

  int count_for(std::ptrdiff_t wanted) const { return int(std::clamp<std::ptrdiff_t>(wanted, 1, limit)); }

  // Calls work() on this thread, and on any others that are free.
  template <class Work> void run(std::ptrdiff_t wanted, Work work, bool is_brief = false) const {
    const auto call = [](void* argument, bool) { (*static_cast<Work*>(argument))(); };
    run_in_parallel(count_for(wanted), call, &work, is_brief);
  }
};

}  // namespace fastmath
