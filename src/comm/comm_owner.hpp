// What windows and files have in common: an error handler, and a private communicator. An error in
// a request of that communicator goes to the owner's handler, which is given the owner's handle.
#pragma once

#include "comm/comm.hpp"

namespace tern {

class CommOwner : public Counted {
 public:
  explicit CommOwner(Ref<Comm> comm) noexcept : comm_(std::move(comm)) { comm_->owner = this; }

  [[nodiscard]] Comm& comm() const noexcept { return *comm_; }
  // The handle that its error handler is given.
  [[nodiscard]] virtual int owner_handle() const = 0;

  Ref<ErrorHandler> error_handler;

 protected:
  ~CommOwner() override { comm_->owner = nullptr; }

 private:
  Ref<Comm> comm_;
};

}  // namespace tern
