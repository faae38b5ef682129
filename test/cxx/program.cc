// Built with MPICH's C++ header, which Tern does not have.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(holds) (holds) || (std::printf("failed: %s\n", #holds), std::exit(1), false)

template <int kBase>
void append(const void* in, void* inout, int, const MPI::Datatype& type) {
  CHECK(type == MPI::INT);
  *static_cast<int*>(inout) += kBase * *static_cast<const int*>(in);
}

int copy_size(const MPI::Comm& comm, int, void* state, void*, void* out, bool& flag) {
  *static_cast<int*>(state) = dynamic_cast<const MPI::Cartcomm&>(comm).Get_size();
  *static_cast<void**>(out) = state;
  flag = true;
  return MPI::SUCCESS;
}

int handled = 0;
void note(MPI::Comm&, int* code, ...) { handled += MPI::Get_error_class(*code); }

int main(int argc, char** argv) {
  MPI::Init(argc, argv);
  // Through a reference, calls use the library's virtual table.
  MPI::Intracomm& world = MPI::COMM_WORLD;
  const int rank = world.Get_rank();
  const int digit = rank + 1;
  int value = 0;

  MPI::Status status;
  MPI::Request request = world.Isend(&digit, 1, MPI::INT, 1 - rank, 5);
  world.Recv(&value, 1, MPI::INT, MPI::ANY_SOURCE, MPI::ANY_TAG, status);
  request.Wait();
  CHECK(value == 2 - rank && status.Get_tag() == 5 && status.Get_count(MPI::INT) == 1);

  char name[MPI_MAX_OBJECT_NAME];
  MPI::BOOL.Get_name(name, value);
  CHECK(std::strcmp(name, "MPI::BOOL") == 0);

  MPI::Op tens, hundreds;
  tens.Init(append<10>, false);
  hundreds.Init(append<100>, false);
  world.Allreduce(&digit, &value, 1, MPI::INT, tens);
  CHECK(value == 12);
  world.Allreduce(&digit, &value, 1, MPI::INT, hundreds);
  CHECK(value == 102);

  const int sizes[] = {2, 1};
  const bool periods[] = {true, false};
  MPI::Cartcomm grid = world.Create_cart(2, sizes, periods, false);
  int source = -1, dest = -1;
  grid.Shift(0, 1, source, dest);
  CHECK(source == 1 - rank && dest == 1 - rank);
  grid.Set_attr(MPI::Comm::Create_keyval(copy_size, MPI::Comm::NULL_DELETE_FN, &value), nullptr);
  MPI::Comm& clone = grid.Clone();
  CHECK(value == 2);
  clone.Set_errhandler(MPI::Comm::Create_errhandler(note));
  clone.Send(&value, 1, MPI::INT, 0, -9);
  CHECK(handled == MPI::ERR_TAG);
  clone.MPI::Comm::Send(&value, 1, MPI::INT, 0, -9);
  CHECK(handled == 2 * MPI::ERR_TAG);

  MPI::Win win = MPI::Win::Create(&value, sizeof value, 1, MPI::INFO_NULL, world);
  MPI::Win& window = win;
  window.Fence(0);
  window.Put(&digit, 1, MPI::INT, 1 - rank, 0, 1, MPI::INT);
  window.Fence(0);
  window.Free();
  CHECK(value == 2 - rank);

  MPI::File opened =
      MPI::File::Open(world, "data", MPI::MODE_CREATE | MPI::MODE_RDWR, MPI::INFO_NULL);
  MPI::File& file = opened;
  file.Write_at_all(rank * sizeof digit, &digit, 1, MPI::INT);
  file.Read_at(rank * sizeof digit, &value, 1, MPI::INT, status);
  file.Close();
  CHECK(value == digit);

  world.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
  try {
    world.Send(&value, 1, MPI::INT, 2, 0);
  } catch (MPI::Exception& error) {
    handled = error.Get_error_class();
  }
  CHECK(handled == MPI::ERR_RANK);

  MPI::Finalize();
  if (rank == 0) std::puts("ok");
}
