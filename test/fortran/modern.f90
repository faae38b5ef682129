! mpi_f08: keywords, large counts, callbacks, windows and files.
module callbacks
  use mpi_f08
  use, intrinsic :: iso_c_binding
  implicit none
  integer(MPI_ADDRESS_KIND) :: deleted = 0
  type(MPI_File) :: failed_file = MPI_FILE_NULL

contains

  subroutine multiply(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer(MPI_COUNT_KIND) :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    call c_f_pointer(invec, in, [len])
    call c_f_pointer(inoutvec, inout, [len])
    if (datatype == MPI_INTEGER) inout = in * inout
  end subroutine

  subroutine note_deletion(comm, comm_keyval, attribute_val, extra_state, ierror)
    type(MPI_Comm) :: comm
    integer :: comm_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
    deleted = attribute_val + extra_state
    ierror = MPI_SUCCESS
  end subroutine

  subroutine query(extra_state, status, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    type(MPI_Status) :: status
    integer :: ierror
    status%MPI_TAG = int(extra_state)
    call MPI_Status_set_elements(status, MPI_REAL, 3, ierror)
  end subroutine

  subroutine release(extra_state, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer :: ierror
    extra_state = -1
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra_state, complete, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    logical :: complete
    integer :: ierror
    if (.not. complete) extra_state = extra_state + 1
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_file(file, error_code)
    type(MPI_File) :: file
    integer :: error_code
    failed_file = file
  end subroutine

  subroutine add_on_writing(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer, pointer :: user(:), file(:)
    call c_f_pointer(userbuf, user, [position + count])
    call c_f_pointer(filebuf, file, [count])
    file = user(position + 1:) + int(extra_state)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine native_extent(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state, lb
    integer :: ierror
    call MPI_Type_get_extent(datatype, lb, extent, ierror)
  end subroutine
end module

program modern
  use callbacks
  implicit none
  integer :: rank

  call MPI_Init()
  call MPI_Comm_rank(rank=rank, comm=MPI_COMM_WORLD)
  call large_counts()
  call attributes()
  call generalized()
  call buffers()
  call windows()
  call files()
  call finish()

contains

  subroutine large_counts()
    integer(MPI_COUNT_KIND), parameter :: many = 2_MPI_COUNT_KIND**33
    integer(MPI_COUNT_KIND) :: bytes
    integer :: small, values(2)
    type(MPI_Datatype) :: big
    type(MPI_Op) :: op

    call MPI_Type_indexed(count=1_MPI_COUNT_KIND, array_of_blocklengths=[many], &
      array_of_displacements=[many], oldtype=MPI_INTEGER, newtype=big)
    call MPI_Type_size(big, bytes)
    call MPI_Type_size(big, small)
    call check(bytes == 4 * many .and. small == MPI_UNDEFINED, 'a generic chooses by kind')
    call MPI_Type_free(big)
    call check(big == MPI_DATATYPE_NULL .and. big /= MPI_REAL, 'comparing handles')

    call MPI_Op_create_c(multiply, .true., op)
    values = [2, 5] + rank
    call MPI_Allreduce(MPI_IN_PLACE, values, 2_MPI_COUNT_KIND, MPI_INTEGER, op, MPI_COMM_WORLD)
    call check(all(values == [6, 30]), 'a large reduction')
  end subroutine

  subroutine attributes()
    integer(MPI_ADDRESS_KIND), parameter :: wide = 2_MPI_ADDRESS_KIND**40
    integer :: key
    type(MPI_Comm) :: copy

    call MPI_Comm_create_keyval(comm_copy_attr_fn=MPI_COMM_DUP_FN, comm_keyval=key, &
      comm_delete_attr_fn=note_deletion, extra_state=3_MPI_ADDRESS_KIND)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, wide)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, -wide)
    call MPI_Comm_free_keyval(key)
    deleted = 0
    call MPI_Comm_free(copy)
    call check(deleted == wide + 3, 'a copy keeps its own value, after its key is freed')
  end subroutine

  subroutine generalized()
    integer(MPI_ADDRESS_KIND), volatile :: state
    integer :: count, old_status(MPI_STATUS_SIZE)
    type(MPI_Request) :: request
    type(MPI_Status) :: status

    state = 40
    call MPI_Grequest_start(query, release, cancel, state, request)
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call MPI_Wait(request, status)
    call MPI_Get_count(status, MPI_REAL, count)
    call check(status%MPI_TAG == 41 .and. count == 3 .and. state == -1, 'a generalized request')
    call MPI_Status_f082f(status, old_status)
    call check(old_status(MPI_TAG) == 41, 'converting a status')
  end subroutine

  subroutine buffers()
    integer, target :: room(100)
    integer :: bytes
    type(c_ptr) :: address

    call MPI_Buffer_attach(room, 400)
    call MPI_Buffer_detach(address, bytes)
    call check(c_associated(address, c_loc(room)) .and. bytes == 400, 'detaching gives an address')
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Bsend(room, 100, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Recv(room, 100, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Buffer_detach(address, bytes)
  end subroutine

  subroutine windows()
    integer, pointer, asynchronous :: mine(:)
    integer(MPI_ADDRESS_KIND) :: base, bytes, unit
    logical :: flags(3)
    type(c_ptr) :: address
    type(MPI_Win) :: win

    call MPI_Win_allocate(8_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, win)
    call c_f_pointer(address, mine, [2])
    call MPI_Win_get_attr(win, MPI_WIN_BASE, base, flags(1))
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, bytes, flags(2))
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, unit, flags(3))
    call check(all(flags) .and. base == transfer(address, base) .and. bytes == 8 .and. unit == 4, &
      'the attributes of a window')
    call MPI_Win_fence(assert=0, win=win)
    call MPI_Put(rank, 1, MPI_INTEGER, 1 - rank, 1_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call MPI_F_sync_reg(mine)
    call check(mine(2) == 1 - rank, 'a put')
    call MPI_Win_free(win)
  end subroutine

  subroutine files()
    character(len=MPI_MAX_DATAREP_STRING) :: name
    integer(MPI_OFFSET_KIND) :: start
    integer :: values(2), ierror
    type(MPI_Datatype) :: etype, filetype
    type(MPI_Errhandler) :: handler
    type(MPI_File) :: file

    call MPI_Register_datarep('shifted  ', MPI_CONVERSION_FN_NULL, add_on_writing, native_extent, &
      100_MPI_ADDRESS_KIND)
    call MPI_File_open(MPI_COMM_WORLD, 'data   ', &
      MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 8_MPI_OFFSET_KIND * rank, MPI_INTEGER, MPI_INTEGER, 'shifted', &
      MPI_INFO_NULL)
    call MPI_File_get_view(file, start, etype, filetype, name)
    call check(name == 'shifted' .and. etype == MPI_INTEGER, 'a view')
    call MPI_File_write(file, [rank, 7], 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, values, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call check(all(values == [100 + rank, 107]), 'converted only on writing')

    call MPI_File_create_errhandler(note_file, handler)
    call MPI_File_set_errhandler(file=file, errhandler=handler)
    call MPI_File_seek(file, -1_MPI_OFFSET_KIND, MPI_SEEK_SET, ierror)
    call check(ierror /= MPI_SUCCESS .and. failed_file == file, 'the handler of a file')
    call MPI_File_close(file)
    call check(file == MPI_FILE_NULL, 'a closed file')
  end subroutine
end program
