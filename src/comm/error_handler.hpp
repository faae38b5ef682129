// An error handler: data only. mpi/errors/raise.hpp invokes one.
//
// An object whose `error_handler` is null has the initial handler.
#pragma once

#include <cstdint>

#include "util/counted.hpp"
#include "util/handle.hpp"

namespace tern {

class ErrorHandler : public Counted, public Handled<ErrorHandler, MPI_ERRHANDLER_NULL> {
 public:
  // The kind of object that it may be attached to. Predefined handlers suit any.
  enum class Subject : std::uint8_t { any, communicator, session, window, file };
  // Every subject's callback has this shape, apart from the type of the handle.
  using Callback = MPI_Comm_errhandler_function;

  ErrorHandler(Subject subject, Callback* callback) noexcept
      : subject_(subject), callback_(callback) {}

  // The object behind MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ABORT or MPI_ERRORS_RETURN.
  static ErrorHandler& predefined(MPI_Errhandler handle);
  // The handler of MPI_COMM_WORLD, MPI_COMM_SELF and a parent communicator until it is changed.
  static ErrorHandler& initial() { return predefined(MPI_ERRORS_ARE_FATAL); }

  // Throws unless it may be attached to that kind of object.
  void require_subject(Subject subject) const;
  // The null handle of the kind of object that its callback takes.
  [[nodiscard]] int null_subject() const noexcept {
    return subject_ == Subject::session ? MPI_SESSION_NULL : MPI_COMM_NULL;
  }
  // Null for a predefined handler.
  [[nodiscard]] Callback* callback() const noexcept { return callback_; }

 private:
  Subject subject_;
  Callback* callback_;
};

// Makes the predefined handlers. Later calls do nothing.
void define_error_handlers();

}  // namespace tern
