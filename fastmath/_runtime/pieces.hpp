// Shares out pieces of work that are each a call of the executor.
#pragma once
#include <atomic>
#include <new>

#include "polling.hpp"
#include "pool.hpp"

namespace fastmath {

// `run(index, controls)` returns error bits. With fewer pieces than threads, each piece gets all the threads in turn.
template <class Run>
int for_each_piece(std::ptrdiff_t count, std::ptrdiff_t work_in_each, int threads, const Controls& controls, Run run) {
  const bool is_shared = count >= threads && threads > 1;
  std::atomic<std::ptrdiff_t> next{0};
  std::atomic<int> errors{0};
  auto work = [&](bool is_caller) {
    const auto interrupted = is_caller ? controls.interrupted : nullptr;
    Controls each = controls;
    each.threads = is_shared ? 1 : threads, each.interrupted = interrupted;
    Poller poller(interrupted);
    try {
      for (std::ptrdiff_t i; !(errors & (was_interrupted | out_of_memory)) && (i = next++) < count;) {
        if (const int raised = poller.is_interrupted(work_in_each) ? was_interrupted : run(i, each)) errors |= raised;
      }
    } catch (const std::bad_alloc&) {
      errors |= out_of_memory;
    }
  };
  const auto call = [](void* argument, bool is_caller) { (*static_cast<decltype(work)*>(argument))(is_caller); };
  run_in_parallel(is_shared ? threads : 1, call, &work);
  return errors;
}

}  // namespace fastmath
