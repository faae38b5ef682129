#include "mpi/io/handle.hpp"

#include "mpi/arguments/handles.hpp"
#include "mpi/io/file.hpp"

namespace tern::mpi {

// Never destroyed: users call MPI from exit handlers and static destructors.
Ref<ErrorHandler>& default_file_handler() {
  static auto* const handler = new Ref<ErrorHandler>(&ErrorHandler::predefined(MPI_ERRORS_RETURN));
  return *handler;
}

ErrorTarget file_error_target(int number) {
  if (auto* file = detail::held<File>(number)) return error_target(*file);
  return {default_file_handler(), File::kNullHandle, {}};
}

}  // namespace tern::mpi
