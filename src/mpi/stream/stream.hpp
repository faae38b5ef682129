// MPICH's MPIX_Stream: MPI calls that take their place among the work of a program's GPU stream.
//
// The GPU stream stores each step's number as it comes to it, and progress then runs the step. If
// the step holds the stream, that waits for a second word, which progress stores when it is over.
// A step must not call the GPU's driver: a thread that waits for the stream can keep others out.
// Work is added without the library lock, since a full stream makes the caller wait for its steps.
// As in MPICH, one thread at a time uses a stream.
#pragma once

#include <deque>
#include <functional>

#include "comm/comm.hpp"
#include "gpu/gpu.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern {

class Stream : public Counted, public Handled<Stream, MPIX_STREAM_NULL>, private ch3::Task {
 public:
  // Is called until it says that it is over. It neither throws nor waits.
  using Step = std::function<bool()>;
  enum class Holds : bool { no, yes };

  // With no GPU stream, it takes no steps.
  Stream() = default;
  explicit Stream(gpu::Stream native);

  // That of a communicator from MPIX_Stream_comm_create, or null.
  static Stream* of(const Comm& comm) noexcept;
  void attach_to(Comm& comm);

  // A step that holds must be followed by one that does not, so that the words outlast the wait.
  void add(Holds holds, Step step);
  // Until no stream has a step left.
  static void await_all();

  gpu::Gpu* const gpu = nullptr;
  const gpu::Stream native = nullptr;

 private:
  bool advance() noexcept override;

  gpu::Block reached_;   // written by the GPU
  gpu::Block released_;  // written by progress
  std::uint32_t steps_over_ = 0;
  std::deque<Step> pending_;  // while there are any, it keeps itself alive
};

}  // namespace tern
