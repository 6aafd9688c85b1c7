// What the executor needs to reduce or scan along axes: loops that fold contiguous terms into running states.
#pragma once
#include <cstddef>

#include "loop.hpp"

namespace fastmath {

constexpr int max_terms = 2;

// One for each result, in a layout that is the fold's own. A tally has one state, of `size` bytes.
struct States {
  char* memory;
  std::ptrdiff_t count, size;
  const void* parameters;
};

// Packed rows of terms. Each step says how a number grows from one row to the next.
struct Rows {
  const char* terms[max_terms];
  char* running;  // for a scan: the result after each term, packed as the terms are
  std::ptrdiff_t count, length;
  std::ptrdiff_t state, state_step;
  std::ptrdiff_t index, index_step, index_step_in_row;
};

struct Fold {
  int state_size;  // 0 for a tally
  bool has_errors, is_in_any_order, takes_index;
  void (*start)(States);
  void (*across)(States, const Rows&);  // each row goes into one state
  void (*along)(States, const Rows&);   // each term of a row goes into a state of its own
  void (*merge)(States, States others);
  void (*finish)(States, char* const* results, std::ptrdiff_t term_count);
};

}  // namespace fastmath
