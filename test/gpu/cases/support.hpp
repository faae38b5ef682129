// Buffers of every kind, for tests that run on the stand-in driver and on a real GPU alike.
#pragma once

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "gpu/cuda_driver.hpp"
#include "gpu/standin.hpp"
#include "harness/cases.hpp"

#define CU(call) CHECK_EQ(call, cuda::kSuccess)

namespace test {

using Bytes = std::vector<unsigned char>;

// The last two are device memory that CUDA IPC cannot export.
enum class Kind { pageable, pinned, device, managed, pool, mapped };
constexpr std::array kKinds{Kind::pageable, Kind::pinned, Kind::device,
                            Kind::managed,  Kind::pool,   Kind::mapped};

// Makes that device's primary context current, and a stream in it for the calls below.
cuda::Context use_gpu(int device = 0);
cuda::Stream own_stream();
Bytes pattern(std::size_t length, int seed);
// Of that function so far, or 0 on a real driver.
long driver_calls(const char* function);

class Memory {
 public:
  Memory(Kind kind, const Bytes& contents);
  template <class T>
  Memory(Kind kind, const std::vector<T>& values)
      : Memory(kind, Bytes(reinterpret_cast<const unsigned char*>(values.data()),
                           reinterpret_cast<const unsigned char*>(values.data() + values.size()))) {
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  [[nodiscard]] unsigned char* data() const { return static_cast<unsigned char*>(start_); }
  template <class T = unsigned char>
  [[nodiscard]] std::vector<T> contents() const {
    std::vector<T> values(size_ / sizeof(T));
    copy(values.data(), start_);
    return values;
  }

 private:
  void copy(void* to, const void* from) const;

  Kind kind_;
  std::size_t size_;
  void* start_ = nullptr;
};

// A stream of the program's that stays busy until it is let go.
class HeldStream {
 public:
  HeldStream();
  HeldStream(const HeldStream&) = delete;
  HeldStream& operator=(const HeldStream&) = delete;
  ~HeldStream();

  void let_go() const { std::atomic_ref(*reinterpret_cast<unsigned*>(word_.data())).store(1); }

  cuda::Stream stream = nullptr;

 private:
  Memory word_;
};

// Whether the ranks share memory.
bool on_one_node();

}  // namespace test
