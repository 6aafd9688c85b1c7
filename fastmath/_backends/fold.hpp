// What the executor needs to reduce along axes: loops that fold contiguous elements into running states.
#pragma once
#include <cstddef>

namespace fastmath {

// Two arrays, with an entry for each result.
struct States {
  char* totals;
  char* losses;

  States at(std::ptrdiff_t bytes) const { return {totals + bytes, losses + bytes}; }
};

// Packed rows. Each row's states begin `row_step` entries after those of the row before.
struct Rows {
  const char* elements;
  std::ptrdiff_t count, length, row_step;
};

struct Fold {
  int state_size;   // of an entry, which is at most 8 bytes
  bool has_errors;  // whether the hardware's flags are its errors
  void (*start)(States, std::ptrdiff_t count);
  void (*across)(States, Rows);  // each row goes into one state
  void (*along)(States, Rows);   // each element of a row goes into a state of its own
  void (*merge)(States, States others, std::ptrdiff_t count);
  void (*finish)(char* results, States, std::ptrdiff_t count, double divisor);
};

}  // namespace fastmath
