// The kernel of a tally. The whole grid strides over the terms.
#pragma once
#include "../tallies.hpp"
#include "operands.hpp"
#include "teams.hpp"

namespace fastmath {

template <class Kind, class... Term> struct Tallying {
  template <int N, class Terms> static KERNEL void add(Kind& tally, const Terms& terms, i64 first, Term... each) {
    const auto loaded = terms.template load<N>(first);
    UNROLLED for (int k = 0; k < N; k++) Terms::compute(loaded, k, each...), tally.add(each...);
  }

  // The table has `copies` copies, each of `copy_size` totals.
  template <class Call>
  static KERNEL void run(const Call& call, const u8* parameters, void* table, u32 copies, i64 copy_size) {
    __shared__ u32 in_block[words_in_block];
    const auto terms = call.terms(0);
    const u32 thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    constexpr int width = decltype(terms)::width;
    const i64 count = call.job.options.term_count, packs = count / width;
    Kind tally(parameters, static_cast<typename Kind::Total*>(table) + thread % copies * copy_size, in_block);
    for (i64 pack = thread; pack < packs; pack += threads) add<width>(tally, terms, pack * width, Term()...);
    if (width > 1 && packs * width + thread < count) add<1>(tally, terms, packs * width + thread, Term()...);
    tally.finish();
  }
};

}  // namespace fastmath
