#include "fortran/sentinels.hpp"

#include "fortran/alias.hpp"

// The common blocks of mpif_shared.inc. A program's own copies take the place of these.
extern "C" {
struct FirstBlock {
  int bottom;
  int in_place;
  MPI_Status status_ignore;
};
struct SecondBlock {
  MPI_Status statuses_ignore;
  int errcodes_ignore;
};
// The linker wants them aligned as gfortran aligns its own.
alignas(32) FirstBlock mpipriv1_;
alignas(32) SecondBlock mpipriv2_;
alignas(32) char mpiprivc_[2];
alignas(32) int mpifcmb5_;
alignas(32) int mpifcmb9_;
alignas(32) int mpifcmba_;
}

namespace tern::fortran {

namespace f08 {
#define TERN_MODULE_VARIABLE(name) name asm("__mpi_f08_link_constants_MOD_mpi_" #name)
extern int bottom asm("MPIR_F08_MPI_BOTTOM");
extern int in_place asm("MPIR_F08_MPI_IN_PLACE");
extern MPI_Status status_ignore asm("MPIR_F08_MPI_STATUS_IGNORE_OBJ");
extern MPI_Status statuses_ignore asm("MPIR_F08_MPI_STATUSES_IGNORE_OBJ");
extern int TERN_MODULE_VARIABLE(buffer_automatic);
extern int TERN_MODULE_VARIABLE(errcodes_ignore);
extern int TERN_MODULE_VARIABLE(unweighted);
extern int TERN_MODULE_VARIABLE(weights_empty);
extern char TERN_MODULE_VARIABLE(argv_null);
extern char TERN_MODULE_VARIABLE(argvs_null);
}  // namespace f08

extern "C" [[gnu::constructor]] void show_sentinels_to_c() {
  MPI_F_STATUS_IGNORE = &mpipriv1_.status_ignore.count_lo;
  MPI_F_STATUSES_IGNORE = &mpipriv2_.statuses_ignore.count_lo;
  MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(&f08::status_ignore);
  MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(&f08::statuses_ignore);
}
// Tools built for MPICH call this when they replace mpi_init_.
TERN_ALIAS(mpirinitf_, show_sentinels_to_c);

void* buffer_at(void* address) {
  if (address == &mpipriv1_.bottom || address == &f08::bottom) return MPI_BOTTOM;
  if (address == &mpipriv1_.in_place || address == &f08::in_place) return MPI_IN_PLACE;
  if (address == &mpifcmba_ || address == &f08::buffer_automatic) return MPI_BUFFER_AUTOMATIC;
  return address;
}

MPI_Status* status_at(MPI_Status* address) {
  const bool ignored = address == &mpipriv1_.status_ignore || address == &f08::status_ignore ||
                       address == &mpipriv2_.statuses_ignore || address == &f08::statuses_ignore;
  return ignored ? MPI_STATUS_IGNORE : address;
}

int* weights_at(int* address) {
  if (address == &mpifcmb5_ || address == &f08::unweighted) return MPI_UNWEIGHTED;
  if (address == &mpifcmb9_ || address == &f08::weights_empty) return MPI_WEIGHTS_EMPTY;
  return address;
}

int* errcodes_at(int* address) {
  const bool ignored = address == &mpipriv2_.errcodes_ignore || address == &f08::errcodes_ignore;
  return ignored ? MPI_ERRCODES_IGNORE : address;
}

const char* words_at(const char* address) {
  const bool none = address == &mpiprivc_[0] || address == &mpiprivc_[1] ||
                    address == &f08::argv_null || address == &f08::argvs_null;
  return none ? nullptr : address;
}

}  // namespace tern::fortran
