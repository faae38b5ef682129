// The common blocks of mpif_shared.inc. Programs and plug-ins may bring their own copies, and the
// dynamic linker picks among them. Two can be in use: the one that libmpifort was bound to when it
// was loaded, and the shared one (blocks.cpp), to which any later plug-in is bound.
#pragma once

#include <mpi.h>

struct FirstBlock {
  int bottom;
  int in_place;
  MPI_Status status_ignore;
};
struct SecondBlock {
  MPI_Status statuses_ignore;
  int errcodes_ignore;
};
struct WordBlock {
  char argvs_null;
  char argv_null;
};
struct SingleBlock {
  int only;
};

// The linker wants them aligned as gfortran aligns its own.
constexpr int kBlockAlignment = 32;

#define TERN_COMMON_BLOCKS(EACH) \
  EACH(FirstBlock, mpipriv1_)    \
  EACH(SecondBlock, mpipriv2_)   \
  EACH(WordBlock, mpiprivc_)     \
  EACH(SingleBlock, mpifcmb5_)   \
  EACH(SingleBlock, mpifcmb9_)   \
  EACH(SingleBlock, mpifcmba_)
