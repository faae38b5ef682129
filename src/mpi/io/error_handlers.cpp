// The calls for a file's error handler.

#include "api/io.hpp"
#include "mpi/errors/handlers.hpp"

namespace tern::mpi {

void file_create_errhandler(MPI_File_errhandler_function* function, Ref<ErrorHandler>& errhandler) {
  using Callback = ErrorHandler::Callback;
  const Callback callback(function, [](Callback::Function* erased, int number, int& code) {
    MPI_File file = file_pointer(number);
    reinterpret_cast<MPI_File_errhandler_function*>(erased)(&file, &code);
  });
  errhandler = make_ref<ErrorHandler>(ErrorHandler::Subject::file, callback);
}

void file_set_errhandler(File* fh, ErrorHandler& errhandler) {
  set_handler(fh != nullptr ? fh->error_handler : default_file_handler(), errhandler,
              ErrorHandler::Subject::file);
}

void file_get_errhandler(File* fh, Ref<ErrorHandler>& errhandler) {
  errhandler = fh != nullptr ? fh->error_handler : default_file_handler();
}

void file_call_errhandler(File* fh, int errorcode) {
  call_handler(file_error_target(fh != nullptr ? fh->handle() : File::kNullHandle), errorcode,
               "MPI_File_call_errhandler");
}

}  // namespace tern::mpi
