// Room for a count that a caller decides: in place while it is small, and on the heap beyond that.
#pragma once
#include <cstddef>
#include <memory>

namespace fastmath {

template <class T, std::size_t InPlace = 16> class SmallArray {
 public:
  SmallArray() {}
  explicit SmallArray(std::size_t count) { reserve(count); }
  SmallArray(const SmallArray&) = delete;

  // The elements are not initialised, and earlier ones are lost. Throws std::bad_alloc.
  T* reserve(std::size_t count) {
    if (count > InPlace) on_heap_.reset(new T[count]);
    return data_ = count > InPlace ? on_heap_.get() : in_place_;
  }

  T* data() const { return data_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T in_place_[InPlace];
  std::unique_ptr<T[]> on_heap_;
  T* data_ = in_place_;
};

}  // namespace fastmath
