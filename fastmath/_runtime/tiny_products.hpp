// Stacks of matrix products of up to 4 by 4, for each of which NumPy would call BLAS.
#pragma once
#include <cstddef>

namespace fastmath {

// An inner loop of `np.matmul`. The lengths are the count, m, k and n. The steps are those from one product to the
// next, and then those of the rows and the columns of each operand.
using MatrixLoop = void (*)(char** data, const std::ptrdiff_t* lengths, const std::ptrdiff_t* steps, void* extra);

constexpr std::ptrdiff_t least_tiny_products = 512;

// Gives the bits of NumPy's loop for floats of this size, or returns false, and that loop must then run.
bool multiply_tiny_matrices(int size, MatrixLoop numpys, char** data, const std::ptrdiff_t* lengths,
                            const std::ptrdiff_t* steps, void* extra) noexcept;

// How many calls it has served, for the tests.
std::ptrdiff_t tiny_stack_count() noexcept;

}  // namespace fastmath
