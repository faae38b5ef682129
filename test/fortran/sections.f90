! Array sections in mpi_f08. Each check compares a whole array, so that the gaps count too.
program sections
  use mpi_f08
  implicit none
  integer, parameter :: blank = -1
  integer, asynchronous :: a(6, 5, 4), expected(6, 5, 4), numbers(120)
  integer :: rank, i
  type(MPI_Datatype) :: triple
  type(MPI_Request) :: request

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Type_contiguous(3, MPI_INTEGER, triple)
  call MPI_Type_commit(triple)
  numbers = [(i, i = 1, 120)]
  call every_count()
  call items_that_span_gaps()
  call freed_while_active()
  call collectives()
  call windows()
  call refusals()
  call finish()

contains

  subroutine reset()
    a = blank
    expected = blank
  end subroutine

  subroutine every_count()
    integer :: count
    do count = 0, 24
      call reset()
      expected(2:4, 5:1:-3, :) = reshape(numbers(:count), [3, 2, 4], pad=[(blank, i = 1, 24)])
      call MPI_Irecv(a(2:4, 5:1:-3, :), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
      call MPI_Send(numbers, count, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(a == expected), 'a nonblocking receive')

      a = blank
      call MPI_Isend(expected(2:4, 5:1:-3, :), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
      call MPI_Recv(a(2:4, 5:1:-3, :), 24, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(a == expected), 'a nonblocking send, and a short blocking receive')
    end do
  end subroutine

  subroutine items_that_span_gaps()
    logical :: done
    type(MPI_Status) :: status
    call MPI_Irecv(a(1, :3, ::2), 2, triple, 0, 0, MPI_COMM_SELF, request)
    call MPI_Cancel(request)
    call MPI_Wait(request, status)
    call MPI_Test_cancelled(status, done)
    call check(done, 'a receive into a copy can be cancelled')

    call reset()
    expected(1, :3, ::2) = reshape(numbers(2:12:2), [3, 2])
    call MPI_Irecv(a(1, :3, ::2), 2, triple, 0, 0, MPI_COMM_SELF, request)
    call MPI_Test(request, done, MPI_STATUS_IGNORE)
    call check(.not. done, 'nothing has been sent')
    call MPI_Send(numbers(2::2), 2, triple, 0, 0, MPI_COMM_SELF)
    do while (.not. done)
      call MPI_Request_get_status(request, done, MPI_STATUS_IGNORE)
    end do
    call check(all(a == expected), 'a datatype applies to the elements of the section')
    a = 0
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(a == 0), 'the data arrives only once')
  end subroutine

  subroutine freed_while_active()
    integer :: round
    do round = 1, 2
      call reset()
      if (rank == 0) then
        expected(1, :3, ::2) = reshape(numbers(2:12:2), [3, 2])
        if (round == 1) then
          call MPI_Irecv(a(1, :3, ::2), 2, triple, 1, 0, MPI_COMM_WORLD, request)
        else
          call MPI_Recv_init(a(1, :3, ::2), 2, triple, 1, 0, MPI_COMM_WORLD, request)
          call MPI_Start(request)
        end if
        call MPI_Request_free(request)
        call MPI_Barrier(MPI_COMM_WORLD)
        call MPI_Recv(numbers, 0, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
      else
        call MPI_Barrier(MPI_COMM_WORLD)
        call MPI_Ssend(numbers(2::2), 2, triple, 0, 0, MPI_COMM_WORLD)
        call MPI_Send(numbers, 0, MPI_INTEGER, 0, 0, MPI_COMM_WORLD)
      end if
      call MPI_Barrier(MPI_COMM_WORLD)
      call check(all(a == expected), 'a receive that was freed while active')
    end do
  end subroutine

  subroutine collectives()
    type(MPI_Request) :: requests(2)
    real(8) :: row(2, 3)
    integer :: round

    row = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, row(2, :), 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
    call check(all(row(2, :) == 3) .and. all(row(1, :) == rank + 1), 'a reduction in place')

    call reset()
    expected(3, :, 2) = [2, 4, blank, 1, 3]
    requests = MPI_REQUEST_NULL
    call MPI_Iallgatherv(numbers(rank + 1::2), 2, MPI_INTEGER, a(3, :, 2), [2, 2], [3, 0], &
      MPI_INTEGER, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(a == expected), 'displacements count elements of the section')

    call reset()
    call MPI_Allreduce_init(a(1, :, 1), a(2, 1:5, 3), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &
      MPI_INFO_NULL, request)
    do round = 1, 3
      a(1, :, 1) = round * numbers(:5)
      expected(1, :, 1) = a(1, :, 1)
      expected(2, :, 3) = 2 * a(1, :, 1)
      call MPI_Start(request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(a == expected), 'a persistent request reads its section at each start')
    end do
    call MPI_Request_free(request)
  end subroutine

  subroutine windows()
    type(MPI_Win) :: win
    integer :: ierror

    call reset()
    expected(4, :, 1) = numbers(:5)
    call MPI_Win_create(numbers, 480_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
    call MPI_Win_fence(0, win)
    call MPI_Get(a(4, :, 1), 5, MPI_INTEGER, 1 - rank, 0_MPI_ADDRESS_KIND, 5, MPI_INTEGER, win)
    call MPI_Get(a(5, :, 1), 1, triple, 1 - rank, 0_MPI_ADDRESS_KIND, 1, triple, win, ierror)
    call expect(ierror, MPI_ERR_BUFFER, 'span a gap')
    call MPI_Win_fence(0, win)
    call check(all(a == expected), 'a get')
    call MPI_Win_free(win)
  end subroutine

  subroutine refusals()
    integer :: ierror
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Isend(a(1, :, 1), 6, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, ierror)
    call expect(ierror, MPI_ERR_COUNT, 'section is too small')
    call MPI_Buffer_attach(numbers(::2), 240, ierror)
    call expect(ierror, MPI_ERR_BUFFER, 'pass a contiguous array')
  end subroutine

  subroutine expect(code, error_class, words)
    integer :: code, error_class, found, length
    character(len=*) :: words
    character(len=MPI_MAX_ERROR_STRING) :: text
    call MPI_Error_class(code, found)
    call MPI_Error_string(code, text, length)
    call check(found == error_class .and. index(text, words) > 0, words)
  end subroutine
end program
