! What Fortran and C share, with the C in mixed.c.
program mixed
  use mpi
  use, intrinsic :: iso_c_binding
  implicit none
  integer(MPI_ADDRESS_KIND), parameter :: wide = -2_MPI_ADDRESS_KIND**40
  integer(MPI_ADDRESS_KIND) :: value, address
  integer(MPI_ADDRESS_KIND), external :: c_sets, c_reads_address, c_reads_pointer
  integer, external :: c_makes_key, c_reads_int, c_calls_seen, c_heap_in_use
  logical, external :: c_knows_ignore
  integer :: keys(2), i, copy, ierror, heap, quad, request
  integer, asynchronous :: grid(2, 4) = 0
  integer, pointer :: memory(:)
  logical :: flag
  type(c_ptr) :: pointer

  call MPI_Init(ierror)
  keys(1) = c_makes_key()
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keys(2), wide, ierror)
  do i = 1, 2
    address = c_sets(keys(i))
    call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
    call MPI_Comm_get_attr(copy, keys(i), value, flag, ierror)
    call check(flag .and. value == address, "Fortran sees C's address")
    call check(c_reads_pointer(copy, keys(i)) == address, "a copy of C's pointer is that pointer")

    call MPI_Attr_put(MPI_COMM_SELF, keys(i), -7, ierror)
    call check(c_reads_int(MPI_COMM_SELF, keys(i)) == -7, 'C sees a pointer to an int')
    call MPI_Comm_get_attr(MPI_COMM_SELF, keys(i), value, flag, ierror)
    call check(value == -7, 'an integer is widened with its sign')

    call MPI_Comm_set_attr(MPI_COMM_SELF, keys(i), wide, ierror)
    call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
    call MPI_Comm_delete_attr(MPI_COMM_SELF, keys(i), ierror)
    call check(c_reads_address(copy, keys(i)) == wide, 'C sees a pointer to an MPI_Aint')
  end do

  call MPI_Type_contiguous(4, MPI_INTEGER, quad, ierror)
  call MPI_Type_commit(quad, ierror)
  do i = 1, 2000
    if (i == 1000) heap = c_heap_in_use()
    value = i
    call MPI_Comm_set_attr(MPI_COMM_SELF, keys(1), value, ierror)
    call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
    call MPI_Comm_set_attr(MPI_COMM_SELF, keys(1), wide, ierror)
    call check(c_reads_address(copy, keys(1)) == i, 'a duplicate keeps the value that it shares')
    call MPI_Issend(grid(1, :), 1, quad, 0, 0, copy, request, ierror)
    call MPI_Request_free(request, ierror)
    call MPI_Recv(grid(2, :), 1, quad, 0, 0, copy, MPI_STATUS_IGNORE, ierror)
    call MPI_Comm_free(copy, ierror)
  end do
  call check(c_heap_in_use() - heap < 16000, 'values and the copies of freed requests are freed')

  call MPI_Allgather_init(grid(1, :), 4, MPI_INTEGER, grid(2, :), 4, MPI_INTEGER, MPI_COMM_SELF, &
    MPI_INFO_NULL, request, ierror)
  grid(1, :) = [1, 2, 3, 4]
  call c_runs_and_frees(request)
  call check(all(grid(2, :) == [1, 2, 3, 4]), 'C starts and completes a request that owns copies')
  call check(c_knows_ignore(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE), 'MPI_F_STATUS_IGNORE')

  call MPI_Alloc_mem(8_MPI_ADDRESS_KIND, MPI_INFO_NULL, pointer, ierror)
  call c_f_pointer(pointer, memory, [2])
  memory = 1
  call MPI_Free_mem(memory, ierror)
  call MPI_Alloc_mem(8_MPI_ADDRESS_KIND, MPI_INFO_NULL, address, ierror)
  call check(address /= 0, 'memory as an integer')

  ! mixed.c wraps MPI_Barrier and MPI_Bcast in C, and the second in Fortran too.
  call MPI_Barrier(MPI_COMM_WORLD, ierror)
  call check(c_calls_seen() == 1, "a C profiler sees Fortran's call")
  call MPI_Bcast(i, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
  call check(c_calls_seen() == 1, 'a profiler of both languages sees a call once')
  call PMPI_Barrier(MPI_COMM_WORLD, ierror)
  call check(c_calls_seen() == 0, 'a PMPI call is not seen')
  call profile_modern()
  call finish()
end program

subroutine profile_modern()
  use mpi_f08
  integer, external :: c_calls_seen
  integer :: values(4) = 0
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Bcast(values(::2), 2, MPI_INTEGER, 0, MPI_COMM_WORLD)
  call PMPI_Bcast(values, 2, MPI_INTEGER, 0, MPI_COMM_WORLD)
  call check(c_calls_seen() == 2, "a C profiler sees mpi_f08's calls")
end subroutine
