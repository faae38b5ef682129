#include "comm/error_handler.hpp"

#include <array>

namespace tern {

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
  for (const MPI_Errhandler handle : {MPI_ERRORS_ARE_FATAL, MPI_ERRORS_RETURN, MPI_ERRORS_ABORT}) {
    if (ErrorHandler::find(handle) != nullptr) continue;
    auto* handler = new ErrorHandler(ErrorHandler::Subject::any, nullptr);
    handler->retain();
    handler->predefine(handle);
  }
}

}  // namespace tern
