! Nonblocking calls on sections whose stride is not a multiple of their elements' size.
program components
  use MODULE
  implicit none
  type particle
    complex :: place
    integer :: mark
  end type
  type(particle), asynchronous :: all_of(4)
  complex, asynchronous :: given(2)
  character(len=5), asynchronous :: words(2)
  integer, allocatable :: marks(:, :)
  REQUEST :: requests(3)
  integer :: rank, ierror

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  all_of = particle((0, 0), rank + 1)
  words = '-----'
  given = [(1, 2), (3, 4)]
  call MPI_Irecv(all_of(4:1:-2)%place, 2, MPI_COMPLEX, 0, 0, MPI_COMM_SELF, requests(1), ierror)
  call MPI_Irecv(words(:)(2:3), 4, MPI_CHARACTER, 0, 1, MPI_COMM_SELF, requests(2), ierror)
  call MPI_Iallreduce(MPI_IN_PLACE, all_of%mark, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &
    requests(3), ierror)
  call MPI_Send(given, 2, MPI_COMPLEX, 0, 0, MPI_COMM_SELF, ierror)
  call MPI_Send('abcd', 4, MPI_CHARACTER, 0, 1, MPI_COMM_SELF, ierror)
  call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, ierror)
  call check(all(all_of%place == [(0, 0), (3, 4), (0, 0), (1, 2)]), 'a component')
  call check(all(all_of%mark == [3, 3, 3, rank + 1]), 'a component in a collective')
  call check(all(words == ['-ab--', '-cd--']), 'substrings')

  if (rank == 0) allocate(marks(1, 2))
  call MPI_Igather(all_of(4:)%mark, 1, MPI_INTEGER, marks, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, &
    requests(1), ierror)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
  if (rank == 0) call check(all(marks(1, :) == [1, 2]), 'an array that only the root allocates')
  call finish()
end program
