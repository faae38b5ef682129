! The modules mpi and mpi_f08, which are all that is installed, and those that they are made of.
! The inner modules and their members have MPICH's names, because those are part of the symbols
! that programs import.

module mpi_f08_types
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  private
  public :: operator(==), operator(/=), MPI_Sizeof

  include 'handles.inc'

  type, bind(C), public :: MPI_Status
    integer(c_int), private :: count_lo, count_hi_and_cancelled
    integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR
  end type

  include 'operator_interfaces.inc'

#define SIZEOF(name, declared) module procedure name
  interface MPI_Sizeof
#include "sizeof.def"
  end interface
#undef SIZEOF

contains

  include 'operators.inc'

#define SIZEOF(name, declared) \
  subroutine name(x, size, ierror); \
    declared :: x(..); \
    integer, intent(out) :: size; \
    integer, optional, intent(out) :: ierror; \
    size = storage_size(x) / 8; \
    if (present(ierror)) ierror = 0; \
  end subroutine
#include "sizeof.def"
end module

module mpi_f08_compile_constants
  use mpi_f08_types
  implicit none
  include 'constants.inc'
  logical, parameter :: MPI_SUBARRAYS_SUPPORTED = .true.
  logical, parameter :: MPI_ASYNC_PROTECTS_NONBLOCKING = .true.
end module

! sentinels.cpp knows these by their addresses.
module mpi_f08_link_constants
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi_f08_types
  implicit none
  private :: c_int
  integer(c_int), bind(C, name='MPIR_F08_MPI_BOTTOM'), target :: MPI_BOTTOM
  integer(c_int), bind(C, name='MPIR_F08_MPI_IN_PLACE'), target :: MPI_IN_PLACE
  type(MPI_Status), bind(C, name='MPIR_F08_MPI_STATUS_IGNORE_OBJ'), target :: MPI_STATUS_IGNORE
  type(MPI_Status), bind(C, name='MPIR_F08_MPI_STATUSES_IGNORE_OBJ'), target :: &
    MPI_STATUSES_IGNORE(1)
  integer, target :: MPI_BUFFER_AUTOMATIC, MPI_ERRCODES_IGNORE(1)
  integer, target :: MPI_UNWEIGHTED(1), MPI_WEIGHTS_EMPTY(1)
  character, target :: MPI_ARGV_NULL(1), MPI_ARGVS_NULL(1, 1)
end module

#include "callbacks.F90"

module mpi_f08
  use, intrinsic :: iso_c_binding, only: c_ptr
  use mpi_f08_types
  use mpi_f08_compile_constants
  use mpi_f08_link_constants
  use mpi_f08_callbacks
  implicit none
  include 'mpi_f08.inc'
end module

module mpi
  use, intrinsic :: iso_c_binding, only: c_ptr
  use mpi_f08_types
  implicit none
  private :: c_ptr
  include 'mpi.inc'
end module

! MPICH's mpi module has types of its own, whose descriptions its programs may import.
module mpi_constants
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  include 'handles.inc'
  type, bind(C) :: MPI_Status
    integer(c_int) :: count_lo, count_hi_and_cancelled, MPI_SOURCE, MPI_TAG, MPI_ERROR
  end type
end module
