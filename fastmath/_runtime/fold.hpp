// What the executor needs to reduce or scan along axes: loops that fold rows of terms into running states.
#pragma once
#include <cstddef>

#include "_kernels/folds/options.hpp"
#include "loop.hpp"

namespace fastmath {

constexpr int max_terms = 2;

// Loops work on whole vectors. So states, results and gathered terms need room for one more, of any contents.
constexpr int widest_fold = 64;

// One for each result, in a layout that is the fold's own. A tally has one state, of `size` bytes.
struct States {
  char* memory;
  std::ptrdiff_t count, size;
  const void* parameters;  // a tally's own, or FoldOptions
  unsigned char* unsure;   // a byte for each, which is set if the exact fold must make its results again
};

// Each step says how a number grows from one row to the next. Rows that are shorter than the fold's width are packed,
// as a tally's all are.
struct Rows {
  const char* terms[max_terms];
  char* running;  // for a scan: the result after each term, packed
  std::ptrdiff_t count, length;
  std::ptrdiff_t step;  // in terms
  std::ptrdiff_t state, state_step;  // which is 0 or 1
  std::ptrdiff_t index, index_step, index_step_in_row;
  bool starts;  // these are the first terms of their states, which hold nothing yet
  bool ends;    // and these are the last
  char* results;  // if these are all the terms, and are to be finished at once with no states
};

// Some blocks of `count` consecutive windows, one in each lane. Terms and results have a row for each window.
struct Windows {
  const char *heads, *tails;  // the first term of each, and the last of each but the first
  char* results[max_loop_outputs];
  std::ptrdiff_t count, lanes, step;
  char* room;  // for a vector of states for each window, aligned
};

// An exact fold can finish rows of this many terms at once.
constexpr int longest_whole_row = 512;

// Beside NumPy's error bits and `had_too_few`: a byte of States::unsure was set.
constexpr int was_unsure = 1 << 5;

// The functions that return something return those bits.
struct Fold {
  int state_size;  // 0 for a tally
  int width;       // how many states a vector holds
  bool takes_index, is_in_any_order;
  const Fold* exact;  // whose states lie one after another
  void (*start)(States);
  int (*across)(States, const Rows&);  // each row goes into one state
  int (*along)(States, const Rows&);   // each term of a row goes into a state of its own, the same for every row
  void (*merge)(States, States others);
  int (*finish)(States, char* const* results);
  bool is_exact;
  int longest_whole_column;  // `along` can finish this many rows at once
  int (*slide)(States, const Windows&);  // the states have the terms that lie between the heads and the tails
};

}  // namespace fastmath
