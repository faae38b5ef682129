// An error handler: data only. mpi/errors/raise.hpp invokes one.
//
// An object whose `error_handler` is null has the initial handler.
#pragma once

#include <cstdint>

#include "util/counted.hpp"
#include "util/handle.hpp"
#include "util/recycled.hpp"

namespace tern {

class ErrorHandler : public Counted,
                     public Handled<ErrorHandler, MPI_ERRHANDLER_NULL>,
                     public Recycled {
 public:
  // The kind of object that it may be attached to. Predefined handlers suit any.
  enum class Subject : std::uint8_t { any, communicator, session, window, file };

  // The user's function, and an adapter that calls it as its language or ABI demands. An adapter
  // runs without the library lock, and is given the object's integer handle, a file's too. The
  // failed call returns what the function leaves in `code`.
  struct Callback {
    using Function = void();
    using Adapter = void(Function* function, int handle, int& code);

    Callback() = default;
    template <class F>
    Callback(F* function, Adapter* adapter) noexcept
        : function(reinterpret_cast<Function*>(function)), adapter(adapter) {}
    // For a C function that takes an integer handle: a communicator, a session or a window.
    Callback(MPI_Comm_errhandler_function* function) noexcept;

    void operator()(int handle, int& code) const { adapter(function, handle, code); }
    explicit operator bool() const noexcept { return function != nullptr; }

    Function* function = nullptr;
    Adapter* adapter = nullptr;
  };

  ErrorHandler(Subject subject, Callback callback) noexcept
      : subject_(subject), callback_(callback) {}

  // The object behind MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ABORT or MPI_ERRORS_RETURN.
  static ErrorHandler& predefined(MPI_Errhandler handle);
  // The handler of MPI_COMM_WORLD, MPI_COMM_SELF and a parent communicator until it is changed.
  static ErrorHandler& initial() { return predefined(MPI_ERRORS_ARE_FATAL); }

  // Throws unless it may be attached to that kind of object.
  void require_subject(Subject subject) const;
  // The null handle of the kind of object that its callback takes.
  [[nodiscard]] int null_subject() const noexcept;
  [[nodiscard]] Subject subject() const noexcept { return subject_; }
  // Empty for a predefined handler.
  [[nodiscard]] const Callback& callback() const noexcept { return callback_; }
  // For a binding that has made the handler through the C call, and has its own convention.
  void set_adapter(Callback::Adapter* adapter) noexcept { callback_.adapter = adapter; }

 private:
  Subject subject_;
  Callback callback_;
};

// Makes the predefined handlers. Later calls do nothing.
void define_error_handlers();

}  // namespace tern
