// Accesses that go on after their calls have returned.
#pragma once

#include "mpi/io/file.hpp"
#include "mpi/io/worker.hpp"

namespace tern::io {

class Pending : public ch3::Operation, public ch3::Task {
 public:
  // Makes its request and starts it.
  static ch3::Request& begin(std::unique_ptr<Pending> pending);

  // It is left to complete.
  void cancel(ch3::Request& /*request*/) final {}
  void explain(ch3::Explanation& why) const override;

 protected:
  Pending(File& file, const Transfer& transfer) noexcept : file_(&file), transfer_(transfer) {}

  // Suspends the task, and has the worker run the access if it can.
  bool delegate(Access& access) noexcept;
  [[nodiscard]] bool delegated() const noexcept { return errand_.access != nullptr; }
  // Once it is over, its error code.
  std::optional<int> hear_from_worker() noexcept;
  // May destroy this.
  void finish(const Result& result) noexcept;

 private:
  Ref<File> file_;
  Transfer transfer_;
  ch3::Request* request_ = nullptr;
  Errand errand_;
};

// The request of an access that has been done; a failure of the system's shows at completion.
ch3::Request& completed(File& file, const Transfer& transfer, const Result& result);
// A short access, or one that the worker cannot run, is done in the call.
ch3::Request& start_alone(File& file, const Transfer& transfer);

}  // namespace tern::io
