#include "buffers.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <mutex>

namespace fastmath::buffers {
namespace {

constexpr std::size_t granule = 64 << 10;  // a multiple of every page size
constexpr std::size_t smallest_page = 4096, huge_page = 2 << 20;
constexpr std::size_t reclaimable_from = 32 << 20;

// The start of each mapping. The data follows it, aligned for any vector.
struct alignas(64) Buffer {
  std::size_t mapped;
  Buffer* older;
  std::uintptr_t seal;  // see `owns`

  void* data() { return this + 1; }
  std::uintptr_t own_seal() const { return reinterpret_cast<std::uintptr_t>(this) ^ 0xfa57'3a74'b0ff'e125; }
  static Buffer* of(void* data) { return static_cast<Buffer*>(data) - 1; }
};

std::mutex mutex;
Buffer* newest_idle = nullptr;
std::atomic<std::size_t> idle{0}, most_idle{0};
std::atomic<bool> huge_pages{true};

[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

// Unmaps the oldest idle buffers until the rest fit in `bytes`.
void trim(std::size_t bytes) {
  Buffer* surplus;
  {
    std::lock_guard<std::mutex> lock(mutex);
    std::size_t kept = 0;
    Buffer** link = &newest_idle;
    for (; *link && kept + (*link)->mapped <= bytes; link = &(*link)->older) kept += (*link)->mapped;
    surplus = *link;
    *link = nullptr;
    idle = kept;
  }
  while (Buffer* buffer = surplus) {
    surplus = buffer->older;
    munmap(buffer, buffer->mapped);
  }
}

// The newest that wastes at most an eighth.
Buffer* reuse(std::size_t needed) {
  std::lock_guard<std::mutex> lock(mutex);
  for (Buffer** link = &newest_idle; Buffer* buffer = *link; link = &buffer->older) {
    if (buffer->mapped < needed || buffer->mapped - needed > needed / 8) continue;
    *link = buffer->older;
    idle -= buffer->mapped;
    return buffer;
  }
  return nullptr;
}

Buffer* map(std::size_t size) {
  const std::size_t slack = size >= huge_page ? huge_page : 0;
  void* const mapping = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  char* start = static_cast<char*>(mapping);
  if (slack) {
    const std::size_t before = -reinterpret_cast<std::uintptr_t>(start) % huge_page;
    if (before) munmap(start, before);
    start += before;
    munmap(start + size, slack - before);
#if defined(MADV_HUGEPAGE)
    if (huge_pages) madvise(start, size, MADV_HUGEPAGE);
#endif
  }
  Buffer* const buffer = reinterpret_cast<Buffer*>(start);
  buffer->mapped = size, buffer->seal = buffer->own_seal();
  return buffer;
}

std::size_t mapping_for(std::size_t size) { return (size + sizeof(Buffer) + granule - 1) / granule * granule; }

// Moves pages and not bytes, so that growing an array step by step takes linear time.
Buffer* remap(Buffer* buffer, std::size_t size) {
#if defined(MREMAP_MAYMOVE)
  void* const mapping = mremap(buffer, buffer->mapped, size, MREMAP_MAYMOVE);
  if (mapping == MAP_FAILED) return nullptr;
  Buffer* const moved = static_cast<Buffer*>(mapping);
  moved->mapped = size, moved->seal = moved->own_seal();
  return moved;
#else
  Buffer* const moved = map(mapping_for(size + size / 8));
  if (!moved) return nullptr;
  std::memcpy(moved->data(), buffer->data(), std::min(size, buffer->mapped) - sizeof(Buffer));
  munmap(buffer, buffer->mapped);
  return moved;
#endif
}

}  // namespace

// Another allocator's block can start at the same place in a page. What precedes it is then readable, and is no seal:
// a seal depends on its address, and goes when its page is unmapped.
[[gnu::no_sanitize_address]] bool owns(void* data) noexcept {
  if (reinterpret_cast<std::uintptr_t>(data) % smallest_page != sizeof(Buffer)) return false;
  return Buffer::of(data)->seal == Buffer::of(data)->own_seal();
}

bool free_idle() noexcept {
  const bool any = idle > 0;
  trim(0);
  return any;
}

void* allocate(void*, std::size_t size) noexcept {
  if (size > PTRDIFF_MAX) return nullptr;
  const std::size_t needed = mapping_for(size);
  Buffer* buffer = reuse(needed);
  if (!buffer) buffer = map(needed);
  if (!buffer && free_idle()) buffer = map(needed);
  return buffer ? buffer->data() : nullptr;
}

void* allocate_zeroed(void*, std::size_t count, std::size_t element_size) noexcept {
  std::size_t size;
  void* const data = __builtin_mul_overflow(count, element_size, &size) ? nullptr : allocate(nullptr, size);
  return data ? std::memset(data, 0, size) : nullptr;
}

void* reallocate(void*, void* data, std::size_t size) noexcept {
  if (!data || size > PTRDIFF_MAX) return allocate(nullptr, size);
  Buffer* const buffer = Buffer::of(data);
  const std::size_t needed = mapping_for(size);
  if (needed <= buffer->mapped && buffer->mapped - needed <= needed / 4) return data;
  Buffer* moved = remap(buffer, needed);
  if (!moved && free_idle()) moved = remap(buffer, needed);
  return moved ? moved->data() : nullptr;
}

void release(void*, void* data, std::size_t) noexcept {
  if (!data) return;
  Buffer* const buffer = Buffer::of(data);
  if (buffer->mapped > most_idle || buffer->mapped < smallest) {
    munmap(buffer, buffer->mapped);
    return;
  }
#if defined(MADV_FREE)
  // The system may take these pages back when it is short. The first holds the header.
  if (buffer->mapped >= reclaimable_from) {
    madvise(reinterpret_cast<char*>(buffer) + huge_page, buffer->mapped / huge_page * huge_page - huge_page, MADV_FREE);
  }
#endif
  {
    std::lock_guard<std::mutex> lock(mutex);
    buffer->older = newest_idle;
    newest_idle = buffer;
    idle += buffer->mapped;
  }
  if (idle > most_idle) trim(most_idle);
}

void set_limit(std::size_t bytes) noexcept {
  most_idle = bytes;
  trim(bytes);
}

void use_huge_pages(bool use) noexcept { huge_pages = use; }
std::size_t limit() noexcept { return most_idle; }
std::size_t idle_bytes() noexcept { return idle; }

}  // namespace fastmath::buffers
