// A copy of a program's buffer in CUDA memory, of the kind that TEST_GPU_MEMORY names: device,
// managed, pinned, pool or mixed. A mirror remembers what both sides last held, and carries over
// only bytes that have changed. So it needs no type map, and a write into a gap shows.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "gpu/shim/spans.hpp"

namespace shim {

void start_mirroring();
void check_that_the_job_mirrored();

// Ends the job if the thread's current context changes during its life.
class ContextWatch {
 public:
  explicit ContextWatch(const char* function);
  ContextWatch(const ContextWatch&) = delete;
  ~ContextWatch();

 private:
  const char* function_;
  void* context_;
};

enum class Kind { kDevice, kManaged, kPinned, kPool, kHost };

class Mirror {
 public:
  // Null if this buffer is to stay on the host.
  static std::unique_ptr<Mirror> of(char* buffer, Span span, bool writable);
  Mirror(Kind kind, char* buffer, Span span, bool writable);
  Mirror(const Mirror&) = delete;
  ~Mirror();

  [[nodiscard]] char* buffer() const { return copy_; }
  [[nodiscard]] Span span() const { return span_; }
  [[nodiscard]] bool writable() const { return writable_; }
  void upload(Span part);
  // For a window, whose other bytes may be changing meanwhile.
  void upload_changes();
  void download_changes(Span part);

 private:
  Kind kind_;
  char* original_;
  Span span_;
  bool writable_;
  std::size_t block_size_;
  char* block_;
  char* copy_;
  std::vector<char> agreed_;
  std::mutex lock_;
};

}  // namespace shim
