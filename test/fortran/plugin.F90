! A plug-in that uses sentinels from several common blocks.
subroutine work() bind(C)
#ifdef MODULE
  use MODULE
#else
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: ring
  integer :: rank, total, in, out, ierror
  logical :: started, weighted

  call MPI_Initialized(started, ierror)
  if (.not. started) call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  total = 10 + rank
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
  call check(total == 21, 'MPI_IN_PLACE')
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [1 - rank], MPI_UNWEIGHTED, 1, &
    [1 - rank], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., ring, ierror)
  call MPI_Dist_graph_neighbors_count(ring, in, out, weighted, ierror)
  call check(.not. weighted, 'MPI_UNWEIGHTED')
end subroutine
