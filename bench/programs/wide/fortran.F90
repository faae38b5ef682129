! Some of the wide benchmark's rows, through mpi_f08 if F08 is defined and otherwise through mpif.h.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
#define ROW(name) subroutine name(n) bind(C); integer(c_int), value :: n
#define TIMED do while (another_batch()); do turn = 0, steps - 1
#define END_TIMED end do; end do
#define D MPI_DOUBLE_PRECISION
#define WORLD MPI_COMM_WORLD

module wide_rows
  use iso_c_binding
#ifdef F08
  use mpi_f08
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif

  ! As in wide.h.
  integer(c_int), parameter :: kLocal = 0, kPair = 2
  interface
    subroutine add_row(name, where, row) bind(C)
      import :: c_char, c_int, c_funptr
      character(kind=c_char) :: name(*)
      integer(c_int), value :: where
      type(c_funptr), value :: row
    end subroutine
    integer(c_long) function next_batch() bind(C)
      import :: c_long
    end function
  end interface

  integer(c_long) :: steps, turn
  integer :: rank, other, error
  double precision, allocatable :: out(:), in(:)

contains

  subroutine add_other_rows() bind(C)
    call add_row("comm_queries"//c_null_char, kLocal, c_funloc(comm_queries))
    call add_row("type_vector"//c_null_char, kLocal, c_funloc(type_vector))
    call add_row("comm_dup"//c_null_char, kPair, c_funloc(comm_dup))
    call add_row("p2p_send"//c_null_char, kPair, c_funloc(p2p_send))
    call add_row("p2p_sendrecv"//c_null_char, kPair, c_funloc(p2p_sendrecv))
    call add_row("req_waitall"//c_null_char, kPair, c_funloc(req_waitall))
    call add_row("coll_barrier"//c_null_char, kPair, c_funloc(coll_barrier))
    call add_row("coll_bcast"//c_null_char, kPair, c_funloc(coll_bcast))
    call add_row("coll_allreduce"//c_null_char, kPair, c_funloc(coll_allreduce))
    call add_row("coll_iallreduce"//c_null_char, kPair, c_funloc(coll_iallreduce))
    call add_row("coll_alltoall"//c_null_char, kPair, c_funloc(coll_alltoall))
  end subroutine

  logical function another_batch()
    steps = next_batch()
    another_batch = steps /= 0
  end function

  subroutine fill(count)
    integer :: count
    call MPI_Comm_rank(WORLD, rank, error)
    other = 1 - rank
    out = spread(rank + 1d0, 1, count)
    in = 0 * out
  end subroutine

  subroutine check(holds)
    logical :: holds
    if (.not. holds) error stop "a result is wrong"
  end subroutine

  ROW(comm_queries)
    integer :: ranks, likeness
    logical :: inter
    TIMED
      call MPI_Comm_rank(WORLD, rank, error)
      call MPI_Comm_size(WORLD, ranks, error)
      call MPI_Comm_test_inter(WORLD, inter, error)
      call MPI_Comm_compare(WORLD, WORLD, likeness, error)
    END_TIMED
    call check(rank == 0 .and. ranks == 2 .and. .not. inter .and. likeness == MPI_IDENT)
  end subroutine

  ROW(type_vector)
    HANDLE(MPI_Datatype) :: made
    integer :: bytes
    TIMED
      call MPI_Type_vector(n, 2, 5, D, made, error)
      call MPI_Type_commit(made, error)
      call MPI_Type_size(made, bytes, error)
      call MPI_Type_free(made, error)
    END_TIMED
    call check(bytes == 16 * n)
  end subroutine

  ROW(comm_dup)
    HANDLE(MPI_Comm) :: made
    integer :: ranks
    TIMED
      call MPI_Comm_dup(WORLD, made, error)
      call MPI_Comm_size(made, ranks, error)
      call MPI_Comm_free(made, error)
    END_TIMED
    call check(ranks == 2)
  end subroutine

  ROW(p2p_send)
    call fill(n)
    TIMED
      if (rank == 0) call MPI_Send(out, n, D, other, 0, WORLD, error)
      call MPI_Recv(in, n, D, other, 0, WORLD, MPI_STATUS_IGNORE, error)
      if (rank == 1) call MPI_Send(out, n, D, other, 0, WORLD, error)
    END_TIMED
    call check(all(in == other + 1))
  end subroutine

  ROW(p2p_sendrecv)
    call fill(n)
    TIMED
      call MPI_Sendrecv(out, n, D, other, 0, in, n, D, other, 0, WORLD, MPI_STATUS_IGNORE, error)
    END_TIMED
    call check(all(in == other + 1))
  end subroutine

  ROW(req_waitall)
    HANDLE(MPI_Request) :: set(2 * n)
    integer :: i
    call fill(n)
    TIMED
      do i = 1, n
        call MPI_Irecv(in(i), 1, D, other, i, WORLD, set(i), error)
      end do
      do i = 1, n
        call MPI_Isend(out(i), 1, D, other, i, WORLD, set(n + i), error)
      end do
      call MPI_Waitall(2 * n, set, MPI_STATUSES_IGNORE, error)
    END_TIMED
    call check(all(in == other + 1))
  end subroutine

  ROW(coll_barrier)
    TIMED
      call MPI_Barrier(WORLD, error)
    END_TIMED
  end subroutine

  ROW(coll_bcast)
    integer :: root
    call fill(n)
    TIMED
      root = int(mod(turn, 2_c_long))
      if (root == rank) call MPI_Bcast(out, n, D, root, WORLD, error)
      if (root /= rank) call MPI_Bcast(in, n, D, root, WORLD, error)
    END_TIMED
    call check(root == rank .or. all(in == other + 1))
  end subroutine

  ROW(coll_allreduce)
    call fill(n)
    TIMED
      call MPI_Allreduce(out, in, n, D, MPI_SUM, WORLD, error)
    END_TIMED
    call check(all(in == 3))
  end subroutine

  ROW(coll_iallreduce)
    HANDLE(MPI_Request) :: request
    call fill(n)
    TIMED
      call MPI_Iallreduce(out, in, n, D, MPI_SUM, WORLD, request, error)
      call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    END_TIMED
    call check(all(in == 3))
  end subroutine

  ROW(coll_alltoall)
    call fill(2 * n)
    TIMED
      call MPI_Alltoall(out, n, D, in, n, D, WORLD, error)
    END_TIMED
    call check(all(in(:n) == 1) .and. all(in(n + 1:) == 2))
  end subroutine

end module
