#include "mpi/collective/trials.hpp"

#include <algorithm>
#include <cstdlib>

namespace test {

namespace {

constexpr unsigned kBlank = 0xdeadbeee;
constexpr int kGuard = 4;
constexpr int kStrides[] = {1, 1, 2, 1, -1};

MPI_Datatype strided_type(int stride) {
  static MPI_Datatype types[4] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL, MPI_UNSIGNED,
                                  MPI_DATATYPE_NULL};
  MPI_Datatype& type = types[stride + 1];
  if (type == MPI_DATATYPE_NULL) {
    OK(MPI_Type_create_resized(MPI_UNSIGNED, 0, stride * MPI_Aint{sizeof(unsigned)}, &type));
    OK(MPI_Type_commit(&type));
  }
  return type;
}

// Cuts the world into runs of those lengths, and one of the rest.
MPI_Comm cut(std::initializer_list<int> lengths, bool shuffled) {
  int color = 0;
  int end = 0;
  const int place = shuffled ? rank / 2 + rank % 2 * ((size + 1) / 2) : rank;
  for (const int length : lengths) {
    end += length;
    if (place >= end) ++color;
  }
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Comm_split(MPI_COMM_WORLD, color, shuffled ? rank * 5 % 7 : rank, &comm));
  warm_up(comm);
  return comm;
}

// Between the first ranks, at most three, and the others.
MPI_Comm intercommunicator(int& side) {
  static MPI_Comm between = MPI_COMM_NULL;
  const int boundary = std::min(3, size / 2);
  side = rank < boundary ? 0 : 1;
  if (between == MPI_COMM_NULL) {
    MPI_Comm local = cut({boundary}, false);
    OK(MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, side == 0 ? boundary : 0, 7, &between));
    OK(MPI_Comm_free(&local));
  }
  return between;
}

void choose_root(Trial& trial) {
  const bool inter = trial.own_side != trial.peer_side;
  const bool on_roots_side = !inter || trial.number % 2 == trial.own_side;
  trial.root = trial.number * 5 / 2 % (on_roots_side ? trial.size : trial.peers);
  trial.is_root = on_roots_side && trial.rank == trial.root;
  trial.faces_root = !inter || !on_roots_side;
  trial.root_argument = trial.root;
  if (!trial.faces_root) trial.root_argument = trial.is_root ? MPI_ROOT : MPI_PROC_NULL;
}

void run_trials(Trial trial, int volume, void (*body)(Trial&)) {
  OK(MPI_Comm_rank(trial.comm, &trial.rank));
  OK(MPI_Comm_size(trial.comm, &trial.size));
  const bool inter = trial.own_side != trial.peer_side;
  trial.peers = inter ? size - trial.size : trial.size;
  const int longest = volume / (inter ? size : trial.size);
  // Around the limits of a note, a slot and a piece in shared memory.
  const struct {
    Form form;
    int count;
  } plans[] = {{Form::blocking, 0},
               {Form::blocking, 1},
               {Form::blocking, 2},
               {Form::blocking, 3},
               {Form::blocking, 60},
               {Form::blocking, 61},
               {Form::blocking, 1025},
               {Form::blocking, longest},
               {Form::blocking, longest / 3},
               {Form::nonblocking, 0},
               {Form::nonblocking, 2},
               {Form::nonblocking, 5},
               {Form::nonblocking, longest / 2},
               {Form::persistent, 1},
               {Form::persistent, 333}};
  for (const auto& plan : plans) {
    ++trial.number;
    trial.form = plan.form;
    trial.count = plan.count;
    trial.in_place = !inter && (trial.number + trial.size) % 2 == 0;
    choose_root(trial);
    body(trial);
  }
}

}  // namespace

Words::Words(int count, int stride)
    : type(strided_type(stride)),
      memory_(count * std::abs(stride) + 2 * kGuard, kBlank),
      origin_(stride > 0 ? kGuard : kGuard + count - 1),
      stride_(stride) {}

void Words::blank() { std::fill(memory_.begin(), memory_.end(), kBlank); }

void Words::check_written(int count) const {
  CHECK_EQ(std::ssize(memory_) - std::count(memory_.begin(), memory_.end(), kBlank), count);
}

int Trial::stride(int buffer) const { return kStrides[(number + rank * (buffer + 1)) % 5]; }

void Trial::run_erased(const std::function<void()>& fill, const std::function<void()>& check,
                       const std::function<int(MPI_Request*)>& call) {
  MPI_Request request = MPI_REQUEST_NULL;
  const bool persistent = form == Form::persistent;
  if (persistent) OK(call(&request));
  for (int use = 0; use < (persistent ? 2 : 1); ++use) {
    ++salt;
    fill();
    OK(persistent ? MPI_Start(&request) : call(&request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check();
  }
  if (persistent) OK(MPI_Request_free(&request));
}

void warm_up(MPI_Comm comm) {
  for (int call = 0; call < 6; ++call) {
    OK(MPI_Barrier(comm));
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Ibarrier(comm, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
}

const std::vector<MPI_Comm>& intracommunicators() {
  static const std::vector<MPI_Comm> all =
      size == 16 ? std::vector{cut({}, false), cut({9}, true), cut({6, 8}, false),
                               cut({1, 2, 3, 4, 5}, true)}
                 : std::vector{cut({}, false), cut({}, true)};
  return all;
}

void for_trials(Over over, int volume, void (*body)(Trial&)) {
  Trial trial;
  for (const MPI_Comm comm : intracommunicators()) {
    trial.comm = comm;
    ++trial.number;
    run_trials(trial, volume, body);
  }
  if (over == Over::intra || size == 1) return;
  trial.comm = intercommunicator(trial.own_side);
  trial.peer_side = 1 - trial.own_side;
  run_trials(trial, volume / 4, body);
}

}  // namespace test
