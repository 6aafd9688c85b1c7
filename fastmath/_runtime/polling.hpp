// Asks now and then whether a long call should stop.
#pragma once
#include <chrono>

#include "executor.hpp"

namespace fastmath {

class Poller {
 public:
  // With no function, the answer is always no.
  explicit Poller(bool (*ask)()) : ask_(ask) {}

  bool is_interrupted(std::ptrdiff_t more_work) {
    if (!ask_ || (work_ += more_work) <= work_between_polls) return false;
    // Asking means taking the GIL, which can take milliseconds.
    const auto now = Clock::now();
    work_ = 0;
    if (last_ == Clock::time_point{}) last_ = now;
    if (now - last_ <= std::chrono::milliseconds(50)) return false;
    const bool interrupted = ask_();
    last_ = Clock::now();
    return interrupted;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool (*const ask_)();
  std::ptrdiff_t work_ = 0;
  Clock::time_point last_{};
};

}  // namespace fastmath
