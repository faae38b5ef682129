// Files in $TMPDIR, which stay in the page cache. n counts doubles, or bytes in a row with a floor.

#include <unistd.h>

#include "wide.h"

static MPI_File file;
static char path[4096];
static MPI_Info hints = MPI_INFO_NULL;

static void name_file(void) {
  if (hints == MPI_INFO_NULL) {
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "sync_on_close", "false");  // as every other library has it
  }
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  if (rank == 0) close(make_temporary(path, sizeof path));
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, WORLD);
}

static void open_file(int doubles) {
  name_file();
  MPI_File_open(WORLD, path, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, hints, &file);
  fill(doubles);
}

static void close_after_reads(int doubles) {
  RECEIVED(doubles, value(rank, i));
  MPI_File_close(&file);
}

static void close_after_writes(MPI_Offset offset, int doubles) {
  MPI_File_read_at(file, offset, in, doubles, MPI_DOUBLE, IGNORE);
  close_after_reads(doubles);
}

ROW(file_open, kHost, 1, 1) {
  name_file();
  TIMED {
    MPI_File_open(WORLD, path, MPI_MODE_RDWR, hints, &file);
    MPI_File_close(&file);
  }
  if (rank == 0) CHECK(unlink(path) == 0);
}

ROW(file_write_at, kHost, 8, 2000000, pwrite) {
  open_file(n / 8 + 1);
  TIMED MPI_File_write_at(file, (MPI_Offset)rank * n, out, n, MPI_BYTE, IGNORE);
  close_after_writes((MPI_Offset)rank * n, n / 8);
}

ROW(file_read_at, kHost, 8, 2000000, pread) {
  open_file(n / 8 + 1);
  MPI_File_write_at(file, (MPI_Offset)rank * n, out, n, MPI_BYTE, IGNORE);
  TIMED MPI_File_read_at(file, (MPI_Offset)rank * n, in, n, MPI_BYTE, IGNORE);
  close_after_reads(n / 8);
}

ROW(file_iwrite, kHost, 1, 100000) {
  open_file(n);
  TIMED {
    MPI_Request request;
    MPI_File_seek(file, 8L * rank * n, MPI_SEEK_SET);
    MPI_File_iwrite(file, out, n, MPI_DOUBLE, &request);
    MPI_Wait(&request, IGNORE);
  }
  close_after_writes(8L * rank * n, n);
}

ROW(file_write_shared, kHost, 1, 2000) {
  long calls = 0;
  MPI_Offset end;
  open_file(n);
  TIMED calls += MPI_File_write_shared(file, out, n, MPI_DOUBLE, IGNORE) == MPI_SUCCESS;
  MPI_File_get_position_shared(file, &end);
  CHECK(end == 8 * calls * n * ranks);
  MPI_File_close(&file);
}

ROW(file_write_ordered, kHost, 1, 2000) {
  open_file(n);
  TIMED MPI_File_write_ordered(file, out, n, MPI_DOUBLE, IGNORE);
  close_after_writes(8L * rank * n, n);
}

// The ranks' squares of edge n lie side by side in a matrix.
static MPI_Datatype own_square(int n) {
  MPI_Datatype square;
  MPI_Type_create_subarray(2, (int[]){n, n * ranks}, (int[]){n, n}, (int[]){0, n * rank},
                           MPI_ORDER_C, MPI_DOUBLE, &square);
  return keep(square);
}

static void open_matrix(int n) {
  open_file(n * n);
  MPI_File_set_view(file, 0, MPI_DOUBLE, own_square(n), "native", MPI_INFO_NULL);
  MPI_File_write_at_all(file, 0, out, n * n, MPI_DOUBLE, IGNORE);
}

ROW(file_write_all, kHost, 4, 500) {
  open_matrix(n);
  TIMED MPI_File_write_at_all(file, 0, out, n * n, MPI_DOUBLE, IGNORE);
  close_after_writes(0, n * n);
}

ROW(file_read_all, kHost, 4, 500) {
  open_matrix(n);
  TIMED MPI_File_read_at_all(file, 0, in, n * n, MPI_DOUBLE, IGNORE);
  close_after_reads(n * n);
}

ROW(file_read_view, kHost, 4, 500) {
  open_matrix(n);
  TIMED MPI_File_read_at(file, 0, in, n * n, MPI_DOUBLE, IGNORE);
  close_after_reads(n * n);
}

ROW(file_set_view, kHost, 4, 500) {
  const MPI_Datatype square = own_square(n);
  open_matrix(n);
  TIMED MPI_File_set_view(file, 0, MPI_DOUBLE, square, "native", MPI_INFO_NULL);
  close_after_writes(0, n * n);
}
