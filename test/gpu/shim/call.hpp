// A PMPI layer that gives the library CUDA memory in place of a program's buffers. generate.py
// writes a wrapper for each function with a buffer or that completes one; they call what is here.
// What a receive gets after its request has been freed is not copied back.
#pragma once

#include "gpu/shim/mirror.hpp"

namespace shim {

// The mirrors of one call, which live until its operation is complete.
struct Operation {
  void download() const;

  std::vector<std::unique_ptr<Mirror>> mirrors;
  bool persistent = false;
  bool active = false;  // of a request
  int partitions = 0;
  Span first_partition;
  MPI_Count partition_stride = 0;
};
using Shared = std::shared_ptr<Operation>;

class Call {
 public:
  explicit Call(const char* function) : watch_(function) {}

  // MPI_BOTTOM and MPI_IN_PLACE are left alone, and then the span is not worked out.
  template <class Void, class SpanOf>
  void add(Void*& argument, SpanOf span_of) {
    if (argument == MPI_BOTTOM || argument == MPI_IN_PLACE) return;
    const Span span = span_of();
    if (!span.empty())
      buffers_.push_back({const_cast<void**>(&argument), span, !std::is_const_v<Void>});
  }
  // Replaces the arguments, unless they overlap: the library must see that.
  void mirror();

  // Each takes the library's result and returns it, and says what will complete the operation.
  int done(int result);
  int until_request(int result, const MPI_Request* request, bool persistent = false);
  int until_partitions(int result, const MPI_Request* request, int partitions, MPI_Count count,
                       MPI_Datatype type);
  int until_flush(int result, MPI_Win win, int target);
  int until_end(int result, MPI_File file);
  int until_free(int result, const MPI_Win* win);

 private:
  struct Buffer {
    void** argument;
    Span span;
    bool writable;
  };

  ContextWatch watch_;
  std::vector<Buffer> buffers_;
  Shared operation_ = std::make_shared<Operation>();
};

// A call on requests. They are looked up first, since another thread may get a freed handle.
class Requests {
 public:
  Requests(const char* function, int count, const MPI_Request* requests);

  void start();
  void ready(int first, int last);
  int arrived(int result, int partition, const int* flag);
  int freed(int result);
  // The pointers are the call's outputs, or null if it has none such.
  int tested(int result, bool completes, const int* flag, const int* count, const int* indices);

 private:
  void forget(std::size_t index);

  ContextWatch watch_;
  const MPI_Request* requests_;
  std::vector<std::pair<MPI_Request, Shared>> found_;
};

// A call that synchronises a window. Its memory is mirrored as in MPI's separate model.
class Synchronisation {
 public:
  static constexpr int kAll = INT32_MIN;
  static constexpr int kNone = INT32_MAX;

  // `target` says whose operations the call completes.
  Synchronisation(const char* function, MPI_Win win, int target);
  int done(int result);
  int freed(int result);

 private:
  ContextWatch watch_;
  MPI_Win win_;
  Shared memory_;
  std::vector<Shared> completed_;
};

// The end of a split collective on a file.
class SplitEnd {
 public:
  SplitEnd(const char* function, MPI_File file, const void** buffer);
  int done(int result);

 private:
  ContextWatch watch_;
  MPI_File file_;
  Shared operation_;
};

}  // namespace shim
