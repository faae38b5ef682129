// Collective access to a file in which the ranks' runs alternate. The size is that of a run, and
// each rank moves kShare bytes in a call. The file is in $TMPDIR, and stays in the page cache.

#include <string.h>
#include <unistd.h>

#include "kernels.h"

enum { kShare = 8 << 20 };

static MPI_File file;

static void require(int code) {
  if (code != MPI_SUCCESS) die("a call on the file failed; is there room in $TMPDIR?");
}

static void write_step(const Work* work, long turn) {
  (void)turn;
  require(MPI_File_write_at_all(file, 0, work->outgoing, kShare, MPI_BYTE, MPI_STATUS_IGNORE));
}

static void read_step(const Work* work, long turn) {
  (void)turn;
  require(MPI_File_read_at_all(file, 0, work->incoming, kShare, MPI_BYTE, MPI_STATUS_IGNORE));
}

// The file loses its name as soon as all have opened it.
static void open_interleaved(const Work* work) {
  char path[4096];
  if (work->rank == 0) close(make_temporary(path, sizeof path));
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, work->comm);
  require(MPI_File_open(work->comm, path, MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  MPI_Barrier(work->comm);
  if (work->rank == 0) unlink(path);

  MPI_Datatype runs = MPI_DATATYPE_NULL;
  MPI_Type_vector(kShare / work->size, work->size, work->size * work->ranks, MPI_BYTE, &runs);
  MPI_Type_commit(&runs);
  require(MPI_File_set_view(file, (MPI_Offset)work->rank * work->size, MPI_BYTE, runs, "native",
                            MPI_INFO_NULL));
  MPI_Type_free(&runs);
}

static Reading time_file(void (*step)(const Work*, long), const Command* command) {
  if (command->size <= 0 || kShare % command->size != 0) die("a run must divide 8 MiB");
  const Work work = prepare(MPI_COMM_WORLD, command->size, kShare);
  open_interleaved(&work);
  write_step(&work, 0);
  const Reading reading = time_steps(step, &work, command->seconds, 1);
  read_step(&work, 0);
  if (memcmp(work.incoming, work.outgoing, kShare) != 0) die("the file's data is wrong");
  require(MPI_File_close(&file));
  return reading;
}

static Reading file_write(const Command* command) { return time_file(write_step, command); }
static Reading file_read(const Command* command) { return time_file(read_step, command); }

const Kernel kFiles[] = {{"file-write", file_write}, {"file-read", file_read}, {NULL, NULL}};
