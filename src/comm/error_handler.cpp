#include "comm/error_handler.hpp"

#include <array>

namespace tern {

ErrorHandler::Callback::Callback(MPI_Comm_errhandler_function* function) noexcept
    : Callback(function, [](Function* erased, int handle, int& code) {
        reinterpret_cast<MPI_Comm_errhandler_function*>(erased)(&handle, &code);
      }) {}

int ErrorHandler::null_subject() const noexcept {
  constexpr std::array kNulls{MPI_COMM_NULL, MPI_COMM_NULL, MPI_SESSION_NULL, MPI_WIN_NULL, 0};
  return kNulls[static_cast<std::size_t>(subject_)];
}

ErrorHandler& ErrorHandler::predefined(MPI_Errhandler handle) {
  define_error_handlers();
  return *find(handle);
}

void ErrorHandler::require_subject(Subject subject) const {
  if (subject_ == Subject::any || subject_ == subject) return;
  constexpr std::array kPrefixes{"", "Comm", "Session", "Win", "File"};
  fail(MPI_ERR_ARG, "errhandler was made by MPI_{}_create_errhandler; use MPI_{}_create_errhandler",
       kPrefixes.at(static_cast<std::size_t>(subject_)),
       kPrefixes.at(static_cast<std::size_t>(subject)));
}

void define_error_handlers() {
  // MPI::ERRORS_THROW_EXCEPTIONS. Calls return their errors, for src/cxx to throw.
  constexpr MPI_Errhandler kThrow = 0x54000002;
  for (const int handle : {MPI_ERRORS_ARE_FATAL, MPI_ERRORS_RETURN, MPI_ERRORS_ABORT, kThrow}) {
    if (ErrorHandler::find(handle) != nullptr) continue;
    auto* handler = new ErrorHandler(ErrorHandler::Subject::any, {});
    handler->retain();
    handler->predefine(handle);
  }
}

}  // namespace tern
