#include "fortran/sentinels.hpp"

#include "fortran/alias.hpp"
#include "fortran/blocks.hpp"

// GNU ld drops a program's or plug-in's copy of a block in favour of one that is initialised data.
#define TERN_DEFINE(Type, name)                                 \
  [[gnu::section(".data")]] alignas(kBlockAlignment) Type name; \
  extern Type shared_##name;
extern "C" {
TERN_COMMON_BLOCKS(TERN_DEFINE)
}

#define TERN_IS(address, block, member) \
  ((address) == &(block).member || (address) == &shared_##block.member)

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
  if (TERN_IS(address, mpipriv1_, bottom) || address == &f08::bottom) return MPI_BOTTOM;
  if (TERN_IS(address, mpipriv1_, in_place) || address == &f08::in_place) return MPI_IN_PLACE;
  if (TERN_IS(address, mpifcmba_, only) || address == &f08::buffer_automatic)
    return MPI_BUFFER_AUTOMATIC;
  return address;
}

MPI_Status* status_at(MPI_Status* address) {
  const bool ignored =
      TERN_IS(address, mpipriv1_, status_ignore) || address == &f08::status_ignore ||
      TERN_IS(address, mpipriv2_, statuses_ignore) || address == &f08::statuses_ignore;
  return ignored ? MPI_STATUS_IGNORE : address;
}

int* weights_at(int* address) {
  if (TERN_IS(address, mpifcmb5_, only) || address == &f08::unweighted) return MPI_UNWEIGHTED;
  if (TERN_IS(address, mpifcmb9_, only) || address == &f08::weights_empty) return MPI_WEIGHTS_EMPTY;
  return address;
}

int* errcodes_at(int* address) {
  const bool ignored =
      TERN_IS(address, mpipriv2_, errcodes_ignore) || address == &f08::errcodes_ignore;
  return ignored ? MPI_ERRCODES_IGNORE : address;
}

const char* words_at(const char* address) {
  const bool none = TERN_IS(address, mpiprivc_, argvs_null) ||
                    TERN_IS(address, mpiprivc_, argv_null) || address == &f08::argv_null ||
                    address == &f08::argvs_null;
  return none ? nullptr : address;
}

}  // namespace tern::fortran
