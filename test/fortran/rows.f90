! With the mpi module, sections in calls that keep their buffers after they return.
program rows
  use mpi
  implicit none
  integer, asynchronous :: a(5, 3), expected(5, 3), counts(2, 2)
  integer :: rank, requests(2), win, ierror
  integer(MPI_ADDRESS_KIND) :: first, section

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  a = 0
  a(1, :) = [1, 2, 3] + 10 * rank
  expected = a
  expected(2:3, :) = spread([1, 2, 3] + 10 * (1 - rank), 1, 2)
  expected(4, :) = [12, 14, 16]
  expected(5, :2) = [1, 11]

  call MPI_Irecv(a(2, :), 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1), ierror)
  call MPI_Isend(a(1, :), 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2), ierror)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)

  call MPI_Iallreduce(a(1, :), a(4, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1), ierror)
  ! An element may still stand for a list.
  counts = reshape([1, 1, 0, 1], [2, 2])
  call MPI_Iallgatherv(a(1, 1), 1, MPI_INTEGER, a(5, :), counts(1, 1), counts(1, 2), MPI_INTEGER, &
    MPI_COMM_WORLD, requests(2), ierror)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)

  counts(:, 1) = a(1, :2)
  counts(1, 2) = a(1, 3)
  call MPI_Win_create(counts, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
  call MPI_Win_fence(0, win, ierror)
  call MPI_Get(a(3, :), 3, MPI_INTEGER, 1 - rank, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, win, ierror)
  call MPI_Win_fence(0, win, ierror)
  call MPI_Win_free(win, ierror)
  call check(all(a == expected), 'every row')

  call MPI_Get_address(a(2, 1), first, ierror)
  call MPI_Get_address(a(2, :), section, ierror)
  call check(first == section, 'the address of a section')
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
  call MPI_Win_create(a(1, :), 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
  call check(ierror /= MPI_SUCCESS, 'a window cannot have gaps')
  call assumed_size(a)
  call finish()

contains

  subroutine assumed_size(whole)
    integer :: whole(5, *), request
    call MPI_Iallreduce(MPI_IN_PLACE, whole, 15, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, request, &
      ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call check(whole(2, 3) == 13, 'an array of assumed size')
  end subroutine
end program
