! The mpi module: strings, indices, sentinels, memory and spawning. It uses only what MPICH's module
! has too.
program with_module
  use mpi
  implicit none
  integer :: rank, parent, ierror

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_get_parent(parent, ierror)
  if (parent /= MPI_COMM_NULL) call be_child()
  call strings()
  call indices()
  call sentinels()
  call sizes()
  call spawning()
  call finish()

contains

  subroutine strings()
    integer :: info, length
    character(len=12) :: text
    character(len=3) :: short
    logical :: flag

    call MPI_Comm_set_name(MPI_COMM_SELF, ' my self  ', ierror)
    text = repeat('x', 12)
    call MPI_Comm_get_name(MPI_COMM_SELF, text, length, ierror)
    call check(text == ' my self' .and. length == 8, 'a name keeps its leading blank')
    call MPI_Comm_get_name(MPI_COMM_SELF, short, length, ierror)
    call check(short == ' my' .and. length == 3, 'a name is cut to its variable')

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  key ', ' a value  ', ierror)
    call MPI_Info_get(info, 'key', 12, text, flag, ierror)
    call check(flag .and. text == 'a value', 'keys and values lose outer blanks')
    call MPI_Info_get_nthkey(info, 0, text, ierror)
    call check(text == 'key', 'keys count from 0')
    length = 0
    call MPI_Info_get_string(info, 'key', length, text, flag, ierror)
    call check(length == 7 .and. text == 'key', 'asking for a length')
    length = 4
    call MPI_Info_get_string(info, 'key', length, text, flag, ierror)
    call check(length == 7 .and. text == 'a va', 'a length has no terminator')
    length = huge(0)
    call MPI_Info_get_string(info, 'other', length, text, flag, ierror)
    call check(.not. flag .and. length == huge(0) .and. text == 'a va', 'a miss changes nothing')
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine indices()
    integer :: requests(3), found(3), count, index, statuses(MPI_STATUS_SIZE, 3)
    logical :: flag

    requests = MPI_REQUEST_NULL
    call MPI_Ibarrier(MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Waitany(3, requests, index, MPI_STATUS_IGNORE, ierror)
    call check(index == 1, 'MPI_Waitany counts from 1')
    call MPI_Testany(3, requests, index, flag, MPI_STATUS_IGNORE, ierror)
    call check(flag .and. index == MPI_UNDEFINED, 'no index stays undefined')
    call MPI_Irecv(index, 1, MPI_INTEGER, 0, 9, MPI_COMM_SELF, requests(3), ierror)
    call MPI_Send(5, 1, MPI_INTEGER, 0, 9, MPI_COMM_SELF, ierror)
    call MPI_Waitsome(3, requests, count, found, statuses, ierror)
    call check(count == 1 .and. found(1) == 3, 'MPI_Waitsome counts from 1')
    call check(statuses(MPI_TAG, 1) == 9, 'an array of statuses')
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, ierror)
    call check(all(MPI_STATUS_IGNORE == 0) .and. all(MPI_STATUSES_IGNORE == 0), 'ignored statuses')
  end subroutine

  subroutine sentinels()
    integer :: absolute, graph, in, out, grid, extents(2), place(2), room(100)
    integer(MPI_ADDRESS_KIND) :: address(1)
    real, volatile :: x
    logical :: weighted, periods(2)

    x = rank + 0.5
    call MPI_Get_address(x, address(1), ierror)
    call MPI_Type_create_hindexed(1, [1], address, MPI_REAL, absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, ierror)
    call check(x == 1.5, 'MPI_BOTTOM')

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [1 - rank], MPI_UNWEIGHTED, 1, &
      [1 - rank], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, ierror)
    call MPI_Dist_graph_neighbors_count(graph, in, out, weighted, ierror)
    call check(in == 1 .and. .not. weighted, 'MPI_UNWEIGHTED')

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 1], [.false., .true.], .false., grid, ierror)
    call MPI_Cart_get(grid, 2, extents, periods, place, ierror)
    call check(all(periods .eqv. [.false., .true.]), 'an array of logicals')

    room = 7
    call MPI_Buffer_attach(room, 400, ierror)
    call MPI_Buffer_detach(room, out, ierror)
    call check(out == 400 .and. room(1) == 7, 'detaching leaves the buffer alone')
  end subroutine

  subroutine sizes()
    integer :: bytes
    real(8) :: vector(3)
    call MPI_Sizeof(vector, bytes, ierror)
    call check(bytes == 8, 'MPI_Sizeof gives one element')
    call MPI_Sizeof(1_2, bytes, ierror)
    call check(bytes == 2, 'MPI_Sizeof of a scalar')
  end subroutine

  subroutine spawning()
    character(len=500) :: commands(2)
    character(len=8) :: words(2, 3), said(3)
    integer :: children, child

    ! Only the root's words count, and the other rank's have no end.
    words = 'junk'
    call get_command_argument(0, commands(1))
    commands(2) = commands(1)
    if (rank == 0) then
      words(1, :) = [character(len=8) :: ' a b', 'c', '']
      words(2, :) = [character(len=8) :: 'd', '', 'junk']
    end if
    call MPI_Comm_spawn_multiple(2, commands, words, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, &
      MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE, ierror)
    do child = 0, 1
      call MPI_Bcast(said(child + 1), 8, MPI_CHARACTER, child, children, ierror)
    end do
    call MPI_Comm_disconnect(children, ierror)
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
      MPI_ERRCODES_IGNORE, ierror)
    call MPI_Bcast(said(3), 8, MPI_CHARACTER, 0, children, ierror)
    call MPI_Comm_disconnect(children, ierror)
    call check(all(said == [character(len=8) :: '2a b', '1d', '0']), 'the arguments of children')
  end subroutine

  ! Says how many arguments it has, and the first.
  subroutine be_child()
    character(len=8) :: said
    integer :: ranks, child
    write (said, '(i1)') command_argument_count()
    if (command_argument_count() > 0) call get_command_argument(1, said(2:))
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
    do child = 0, ranks - 1
      call MPI_Bcast(said, 8, MPI_CHARACTER, merge(MPI_ROOT, MPI_PROC_NULL, child == rank), &
        parent, ierror)
    end do
    call MPI_Comm_disconnect(parent, ierror)
    call MPI_Finalize(ierror)
    stop
  end subroutine
end program
