// The system calls that get pages for a buffer, move them and give them up.
#pragma once
#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

#include "process_memory.hpp"

namespace fastmath::buffers {

constexpr std::size_t huge_page = 2 << 20;

inline std::size_t to_next_huge_page(const void* address) {
  return -reinterpret_cast<std::uintptr_t>(address) % huge_page;
}

// A sparse array starts a page after a boundary, so that writing its first elements does not cost a huge page.
inline char* map(std::size_t size, bool is_sparse, [[maybe_unused]] bool wants_huge_pages) {
  const std::size_t slack = size >= huge_page ? huge_page + page_size : 0;
  void* const mapping = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  char* const start = static_cast<char*>(mapping);
  if (!slack) return start;
  const std::size_t before = to_next_huge_page(start) + (is_sparse ? page_size : 0);
  if (before) munmap(start, before);
  munmap(start + before + size, slack - before);
#if defined(MADV_HUGEPAGE)
  if (wants_huge_pages) madvise(start + before, size, MADV_HUGEPAGE);
#endif
  return start + before;
}

// Lets the system take the pages back when it is short. A huge page that is shared with a neighbour stays.
inline void offer([[maybe_unused]] char* start, [[maybe_unused]] std::size_t size) {
#if defined(MADV_FREE)
  const std::size_t before = to_next_huge_page(start);
  if (size >= before + huge_page) madvise(start + before, (size - before) / huge_page * huge_page, MADV_FREE);
#endif
}

// Moves pages that would be unmapped into a fresh mapping, which is far quicker than having the system clear new ones.
class Transplant {
 public:
  Transplant(char* start, std::size_t size)
      : start_(start), end_(start + size), next_(start + to_next_huge_page(start)) {}

  // Unmaps what it has no use for. It goes a huge page at a time, since older kernels move no more than one mapping.
  void take(char* from, std::size_t size) {
#if defined(MREMAP_FIXED)
    char* const end = from + size;
    for (char* page = from + to_next_huge_page(from); page + huge_page <= end && has_room(); page += huge_page) {
      has_failed_ = mremap(page, huge_page, huge_page, MREMAP_MAYMOVE | MREMAP_FIXED, next_) == MAP_FAILED;
      if (has_failed_) break;
      if (page > from) munmap(from, page - from);
      from = page + huge_page;
      next_ += huge_page;
    }
    size = end - from;
#endif
    if (size) munmap(from, size);
  }

  // Whether the mapping is whole. If not, it is given up, but for the place of the move that failed: the system may
  // have unmapped that first, and given it to another thread.
  bool finish() {
    if (!has_failed_) return true;
    if (next_ > start_) munmap(start_, next_ - start_);
    if (next_ + huge_page < end_) munmap(next_ + huge_page, end_ - next_ - huge_page);
    return false;
  }

 private:
  char *const start_, *const end_;
  char* next_;
  bool has_failed_ = false;

  bool has_room() const { return !has_failed_ && next_ + huge_page <= end_; }
};

}  // namespace fastmath::buffers
