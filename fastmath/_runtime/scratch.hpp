// A thread's working memory, which it keeps between calls.
#pragma once
#include <cstdlib>
#include <new>
#include <utility>

namespace fastmath {

// The block is taken out while in use, because a signal handler may call back in on the same thread.
class Scratch {
 public:
  // Throws std::bad_alloc.
  explicit Scratch(std::size_t size) {
    block_.swap(kept());
    if (block_.size >= size) return;
    Block larger;
    if (posix_memalign(&larger.data, 64, size) != 0) throw std::bad_alloc();
    larger.size = size;
    block_.swap(larger);
  }

  ~Scratch() {
    if (block_.size <= largest_kept) block_.swap(kept());
  }

  char* data() const { return static_cast<char*>(block_.data); }

 private:
  static constexpr std::size_t largest_kept = 8 << 20;

  struct Block {
    void* data = nullptr;
    std::size_t size = 0;

    Block() = default;
    Block(const Block&) = delete;
    ~Block() { std::free(data); }

    void swap(Block& other) {
      std::swap(data, other.data);
      std::swap(size, other.size);
    }
  };

  Block block_;

  static Block& kept() {
    static thread_local Block block;
    return block;
  }
};

}  // namespace fastmath
