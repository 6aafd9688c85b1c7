// What a fold is told at run time, and what it tells.
#pragma once

namespace fastmath {

// Beside NumPy's error bits: a result had no terms that count, or too few.
constexpr int had_too_few = 1 << 4;

struct FoldOptions {
  double initial;  // one more term of a sum
  double ddof;     // taken from the count that a variance is divided by
  bool to_odd;     // the result is cast to a half next, and must not be rounded twice
  bool about_zero;  // a variance's terms have been centred already
  bool is_strict;   // a scan's sum may cancel later, so it must keep all the digits that it can
  long long term_count;  // of each result
};

}  // namespace fastmath
