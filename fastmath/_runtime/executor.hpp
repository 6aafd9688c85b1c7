// The executor's C entry: it runs a program of loops over strided memory, tile by tile, without the GIL.
#pragma once
#include <cstddef>
#include <vector>

#include "indirect.hpp"
#include "loop.hpp"

namespace fastmath {

constexpr int max_dimensions = 64;  // NumPy's own limit. Operands and steps have none.

// Values are numbered: first the program's inputs, then each step's results.
struct Step {
  Loop loop;
  const void* context;
  int inputs[max_loop_inputs];
  int input_count;
  bool takes_uniform;  // whether the loop honours Tile::uniform
  int output_count = 1;
  int prefetched = -1;  // the input whose next tile this step fetches while it computes
  int first_result = 0;
  int number = 0;  // its place in `Controls::step_errors`
};

// The steps from `first` to `end`, compiled as one loop. That takes the addresses of its arrays and then of its
// results, which overlap none of those, a table with 8 bytes for each scalar, and a count of at least `width`. It
// returns 0 if it is not for these scalars. It tells of errors only by the hardware's flags, and the steps then run
// too, to find whose they are.
struct Run {
  using Function = int (*)(char* const* addresses, const void* scalars, std::ptrdiff_t count);
  Function function;
  int first, end, width;
  std::vector<int> arrays, scalars, results;
  std::vector<int> outputs;  // for each result, its place among the program's, or -1
};

struct Value {
  int size;       // of an element, in bytes
  int alignment;  // that the loops need
  int slot;       // the tile of scratch memory that holds it
};

struct Program {
  int input_count = 0;
  std::vector<Value> values;
  std::vector<Step> steps;
  std::vector<Run> runs;
  std::vector<int> outputs;  // results of steps
  int slot_count = 0;
  std::ptrdiff_t cost = 1;  // of an element, where adding two float32 is 4
};

// Operands are in the order inputs, outputs, mask. An output must not overlap an input, unless they
// are the same elements. A run-time parameter is an input whose strides are all 0.
struct Operands {
  int dimensions;
  const std::ptrdiff_t* shape;
  char* const* data;
  const std::ptrdiff_t* strides;  // in bytes: `dimensions` for each operand
  bool masked = false;            // only elements whose mask byte is not 0 are read or written
  // Null, or one for each operand. One that is not null gives the operand's elements. The operand then stands for them
  // as if they were packed, and the others are in C order. There is no mask.
  const Indirect* const* indirect = nullptr;
};

// In elements times cost. A call with less work than this is never interrupted.
constexpr std::ptrdiff_t work_between_polls = 1 << 22;

struct Controls {
  int threads = 0;                 // at most; 0 is the process's limit
  bool (*interrupted)() = nullptr;  // asked now and then, on the calling thread
  unsigned char* step_errors = nullptr;  // if given, each step adds its error bits to its entry
  bool streams = false;                  // the output is part of one of `streaming_bytes`
  int ignored_errors = 0;                // these may go unreported
};

// An output this large would only empty the caches.
constexpr std::ptrdiff_t streaming_bytes = 24 << 20;

// Beside NumPy's four floating-point error bits.
constexpr int was_interrupted = 1 << 8, out_of_memory = 1 << 9;

int execute(const Program&, const Operands&, const Controls&) noexcept;

// For one of NumPy's inner loops: one dimension, one output, and elements of one size that is at most 8 bytes, or
// bools as the output. The result is that of going element by element, however the operands overlap. It never runs out
// of memory.
int execute_in_order(const Program&, char* const* data, const std::ptrdiff_t* strides, std::ptrdiff_t count) noexcept;
bool can_run_in_order(const Program&) noexcept;

// In NumPy's `reduce` and `accumulate`, each element needs the result before it.
inline bool is_chain(const Program& program, char* const* data, const std::ptrdiff_t* strides, std::ptrdiff_t count) {
  return program.input_count == 2 && count > 1 && strides[0] == strides[2] && data[0] + strides[0] == data[2];
}

// Runs a program of one step on one dimension with no preparation, or returns false if the operands do not lie so.
bool run_as_one_tile(const Program&, char* const* data, const std::ptrdiff_t* strides, std::ptrdiff_t count,
                     int& errors) noexcept;

// How many threads `count` elements are worth.
int threads_for(const Program&, std::ptrdiff_t count, int limit) noexcept;

// Whether this many elements take less time than would repay waking a thread.
bool is_brief(const Program& program, std::ptrdiff_t count) noexcept;

}  // namespace fastmath
