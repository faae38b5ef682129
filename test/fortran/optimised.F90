! Like most programs, this leaves out ASYNCHRONOUS. A compiler that thinks MPI_Wait cannot touch
! `received` then keeps its old value in a register.
program optimised
  use MODULE
  integer :: ierror
  call MPI_Init(ierror)
  call receive()
  call finish()
end program

subroutine receive()
  use MODULE
  integer :: received(2), ierror
  REQUEST :: request

  call MPI_Irecv(received, 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, ierror)
  ! Nothing has been sent yet, so this cannot race.
  received = 0
  call MPI_Send([5, 6], 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  call check(received(1) == 5, 'the received value')
end subroutine
