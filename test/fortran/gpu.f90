! Array sections of device memory, which the CPU cannot touch.
program gpu
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  interface
    integer(c_int) function cu_init(flags) bind(c, name='cuInit')
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function cu_retain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
      import
      type(c_ptr) :: context
      integer(c_int), value :: device
    end function
    integer(c_int) function cu_enter(context) bind(c, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function cu_allocate(memory, bytes) bind(c, name='cuMemAlloc_v2')
      import
      type(c_ptr) :: memory
      integer(c_size_t), value :: bytes
    end function
  end interface
  type(c_ptr) :: context, memory
  integer, pointer :: field(:, :)
  integer :: host(3, 50), rank, i, code
  type(MPI_Datatype) :: row
  type(MPI_Request) :: request

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (cu_init(0) /= 0) error stop 'cuInit'
  if (cu_retain(context, 0) /= 0) error stop 'no context'
  if (cu_enter(context) /= 0) error stop 'no current context'
  if (cu_allocate(memory, c_sizeof(host)) /= 0) error stop 'no memory'
  call c_f_pointer(memory, field, shape(host))
  host = spread([(i + 100 * rank, i = 1, 50)], 1, 3)
  call MPI_Allgather(host, 150, MPI_INTEGER, field, 150, MPI_INTEGER, MPI_COMM_SELF)

  call MPI_Type_contiguous(50, MPI_INTEGER, row)
  call MPI_Type_commit(row)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
  call MPI_Irecv(field(2, :), 1, row, 0, 0, MPI_COMM_SELF, request)
  call MPI_Request_free(request, code)
  call MPI_Error_class(code, i)
  if (i /= MPI_ERR_REQUEST) error stop 'an active receive through a copy was freed'
  call MPI_Send(host, 1, row, 0, 0, MPI_COMM_SELF)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Sendrecv(field(2, :), 1, row, 0, 0, host(2, :), 1, row, 0, 0, MPI_COMM_SELF, &
    MPI_STATUS_IGNORE)
  if (host(2, 4) /= host(1, 2)) error stop 'the copy was not written back'

  call MPI_Irecv(field(2, :), 50, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request)
  call MPI_Send(field(1, :), 50, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Allreduce(MPI_IN_PLACE, field(3, :), 50, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)

  call MPI_Allgather(field, 150, MPI_INTEGER, host, 150, MPI_INTEGER, MPI_COMM_SELF)
  if (any(host /= reshape([(i + 100 * rank, i + 100 * (1 - rank), 2 * i + 100, i = 1, 50)], &
                          shape(host)))) error stop 'wrong values'
  if (rank == 0) print '(a)', 'ok'
  call MPI_Finalize()
end program
