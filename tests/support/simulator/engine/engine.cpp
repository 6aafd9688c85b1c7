// What engine.py calls. A function that returns text returns a fault, or null.
#include <cstdlib>

#include "accesses.hpp"
#include "scheduler.hpp"
#include "warps.hpp"

// What the host reads from memory that nothing wrote.
constexpr u8 UNWRITTEN = 0xa5;

template <class Body>
static const char* fault_of(Body body) {
  static std::string latest;
  try {
    body();
    return nullptr;
  } catch (const Fault& fault) {
    return (latest = fault.what).c_str();
  }
}

extern "C" {

Operation operation_named(const char* name) {
  if (operations.empty()) {
    define_integer_operations();
    define_float_operations<Float16>(".f16");
    define_float_operations<BFloat16>(".bf16");
    define_float_operations<Float32>(".f32");
    define_float_operations<Float64>(".f64");
    define_accesses();
    define_control();
    define_warp_operations();
  }
  return operations.contains(name) ? operations[name] : nullptr;
}

const char* launch(Launch* launch) {
  std::fenv_t hosts;
  std::fegetenv(&hosts);
  std::fesetenv(FE_DFL_ENV);
  const char* fault = fault_of([&] { Scheduler(*launch).run(); });
  std::fesetenv(&hosts);
  return fault;
}

// Large allocations cost nothing until they are touched.
u64 allocate(u64 size) {
  u8* bytes = size < FIRST_OFFSET / 2 ? static_cast<u8*>(std::calloc(2 * size + 1, 1)) : nullptr;
  if (!bytes) return 0;
  allocations.push_back({bytes, bytes + size, size});
  return start_of(FIRST_ALLOCATION + allocations.size() - 1);
}

const char* release(u64 address) {
  return fault_of([&] { std::free(std::exchange(allocation_at(address, 0).bytes, nullptr)); });
}

const char* fill(u64 address, u64 value, u64 size) {
  return fault_of([&] {
    Allocation& to = allocation_at(address, size);
    std::memset(to.bytes + offset_of(address), value, size);
    std::memset(to.written + offset_of(address), 1, size);
  });
}

const char* copy_to_device(u64 address, const u8* host, u64 size) {
  return fault_of([&] {
    Allocation& to = allocation_at(address, size);
    std::memcpy(to.bytes + offset_of(address), host, size);
    std::memset(to.written + offset_of(address), 1, size);
  });
}

const char* copy_to_host(u8* host, u64 address, u64 size) {
  return fault_of([&] {
    Allocation& from = allocation_at(address, size);
    const u8 *bytes = from.bytes + offset_of(address), *written = from.written + offset_of(address);
    for (u64 i = 0; i < size; i++) host[i] = written[i] ? bytes[i] : UNWRITTEN;
  });
}

const char* copy_on_device(u64 target, u64 source, u64 size) {
  return fault_of([&] {
    Allocation &to = allocation_at(target, size), &from = allocation_at(source, size);
    std::memmove(to.bytes + offset_of(target), from.bytes + offset_of(source), size);
    std::memmove(to.written + offset_of(target), from.written + offset_of(source), size);
  });
}

u64 bytes_loaded(u64 address) { return allocations.at(region_of(address) - FIRST_ALLOCATION).loaded; }
u64 bytes_stored(u64 address) { return allocations.at(region_of(address) - FIRST_ALLOCATION).stored; }
}
