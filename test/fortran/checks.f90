! Every test program prints "ok" once if all its checks hold.
subroutine check(holds, what)
  logical :: holds
  character(len=*) :: what
  if (holds) return
  print '(2a)', 'failed: ', what
  error stop
end subroutine

subroutine finish()
  use mpi_f08
  integer :: rank
  call PMPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Finalize()
  if (rank == 0) print '(a)', 'ok'
end subroutine
