#include "stress/random_program.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>

namespace test {
namespace {

constexpr int kUntouched = -7;
constexpr int kTags = 3;

int value_at(int seed, int index) { return seed + index * 31; }

void check_status(const MPI_Status& status, int source, int tag, int count) {
  int received = -1;
  OK(MPI_Get_count(&status, MPI_INT, &received));
  CHECK_EQ(received, count);
  CHECK_EQ(status.MPI_SOURCE, source);
  CHECK_EQ(status.MPI_TAG, tag);
}

}  // namespace

Ints::Ints(int count, bool strided, bool from_mpi)
    : count(count), stride_(strided ? 2 : 1), from_mpi_(from_mpi) {
  const int length = count * stride_ + 1;
  if (from_mpi) {
    OK(MPI_Alloc_mem(length * sizeof(int), MPI_INFO_NULL, &data_));
  } else {
    data_ = new int[length];
  }
  std::fill_n(data_, length, kUntouched);
  if (!strided) return;
  OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type));
  OK(MPI_Type_commit(&type));
}

Ints::~Ints() {
  if (type != MPI_INT) OK(MPI_Type_free(&type));
  if (from_mpi_) {
    OK(MPI_Free_mem(data_));
  } else {
    delete[] data_;
  }
}

void Ints::fill(int seed) {
  for (int i = 0; i < count; ++i) (*this)[i] = value_at(seed, i);
}

void Ints::expect(int seed) {
  int wrong = data_[count * stride_] ^ kUntouched;
  for (int i = 0; i < count; ++i) wrong |= (*this)[i] ^ value_at(seed, i);
  for (int i = 0; stride_ == 2 && i < count; ++i) wrong |= data_[2 * i + 1] ^ kUntouched;
  CHECK_EQ(wrong, 0);
}

RandomProgram::RandomProgram(MPI_Comm comm, std::uint64_t seed) : comm_(comm), random_(seed) {
  OK(MPI_Comm_rank(comm, &rank_));
  OK(MPI_Comm_size(comm, &size_));
}

void RandomProgram::run(int steps) {
  using Step = void (RandomProgram::*)();
  constexpr std::array<Step, 8> kSteps{
      &RandomProgram::exchange_in_turn, &RandomProgram::exchange_at_once,
      &RandomProgram::exchange_at_once, &RandomProgram::exchange_by_wildcards,
      &RandomProgram::collective,       &RandomProgram::collective,
      &RandomProgram::one_sided,        &RandomProgram::split};
  for (int step = 0; step < steps; ++step) {
    dawdle();
    (this->*kSteps[below(kSteps.size())])();
  }
}

// Near a length in bytes at which the path or the protocol changes, mostly a short one.
int RandomProgram::some_count() {
  constexpr std::array kBytes{0, 16, 48, 240, 512, 2048, 4096, 16384, 32768, 65536, 262144};
  const int choice = std::min(below(kBytes.size()), below(kBytes.size() + 4));
  return std::max(0, kBytes[choice] / 4 + below(5) - 2);
}

std::vector<RandomProgram::Letter> RandomProgram::some_letters(bool to_self) {
  std::vector<Letter> letters(1 + below(below(8) == 0 ? 300 : 30));
  const bool one_pair = below(3) == 0;
  for (Letter& letter : letters) {
    letter = {below(size_), below(size_),  below(kTags),  some_count(), below(1 << 20),
              below(8),     below(6) == 0, below(6) == 0, below(6) == 0};
    if (!one_pair) continue;
    letter.source = letters.front().source;
    letter.destination = letters.front().destination;
  }
  std::erase_if(letters, [&](auto& each) { return !to_self && each.source == each.destination; });
  return letters;
}

// Now and then one rank stays outside MPI, so that the others fill its rings or fall asleep,
// and its helper thread runs.
void RandomProgram::dawdle() {
  const int microseconds = below(3000);
  if (below(4 * size_) == rank_) usleep(microseconds);
}

void RandomProgram::exchange_in_turn() {
  for (const Letter& letter : some_letters(false)) {
    if (letter.source == rank_) {
      Ints data(letter.count, letter.strided_at_source, letter.from_mpi);
      data.fill(letter.seed);
      OK((letter.mode == 0 ? MPI_Ssend : MPI_Send)(data.data(), data.count, data.type,
                                                   letter.destination, letter.tag, comm_));
    } else if (letter.destination == rank_) {
      Ints data(letter.count, letter.strided_at_destination, letter.seed % 4 == 0);
      MPI_Status status;
      OK(MPI_Recv(data.data(), data.count, data.type, letter.source,
                  letter.mode == 1 ? MPI_ANY_TAG : letter.tag, comm_, &status));
      check_status(status, letter.source, letter.tag, letter.count);
      data.expect(letter.seed);
    }
  }
}

MPI_Request RandomProgram::start_send(const Letter& letter, Ints& data) const {
  data.fill(letter.seed);
  constexpr std::array kRareModes{MPI_Issend, MPI_Ibsend, MPI_Send_init};
  const auto send = letter.mode < 3 ? kRareModes[letter.mode] : MPI_Isend;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(send(data.data(), data.count, data.type, letter.destination, letter.tag, comm_, &request));
  if (send == MPI_Send_init) OK(MPI_Start(&request));
  return request;
}

void RandomProgram::exchange_at_once() {
  std::vector<Letter> letters = some_letters(true);
  const bool by_polling = below(3) == 0;
  std::deque<Ints> sent;
  std::vector<MPI_Request> requests;
  const auto send_all = [&] {
    for (const Letter& letter : letters) {
      if (letter.source != rank_) continue;
      sent.emplace_back(letter.count, letter.strided_at_source, letter.from_mpi);
      requests.push_back(start_send(letter, sent.back()));
    }
  };
  const bool sends_first = below(2) == 0;
  if (sends_first) send_all();
  dawdle();
  // Posting the highest tag first makes each message search, yet keeps the order within a tag.
  std::deque<Ints> received;
  std::vector<int> seeds;
  for (int tag = kTags; tag-- > 0;) {
    for (const Letter& letter : letters) {
      if (letter.destination != rank_ || letter.tag != tag) continue;
      Ints& data =
          received.emplace_back(letter.count, letter.strided_at_destination, letter.seed % 4 == 0);
      seeds.push_back(letter.seed);
      OK(MPI_Irecv(data.data(), data.count, data.type, letter.source, tag, comm_,
                   &requests.emplace_back()));
    }
  }
  if (!sends_first) send_all();
  dawdle();
  const auto count = static_cast<int>(requests.size());
  for (int done = 0; by_polling && done == 0;) {
    OK(MPI_Testall(count, requests.data(), &done, MPI_STATUSES_IGNORE));
  }
  OK(MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE));
  for (MPI_Request& request : requests) {
    if (request != MPI_REQUEST_NULL) OK(MPI_Request_free(&request));
  }
  for (std::size_t i = 0; i < seeds.size(); ++i) received[i].expect(seeds[i]);
}

// Whatever comes first must be the next message from its source.
void RandomProgram::exchange_by_wildcards() {
  std::deque<Ints> sent;
  std::vector<MPI_Request> requests;
  std::vector<std::deque<Letter>> awaited(size_);
  int remaining = 0;
  for (Letter& letter : some_letters(true)) {
    if (letter.destination == rank_) awaited[letter.source].push_back(letter), ++remaining;
    if (letter.source != rank_) continue;
    sent.emplace_back(letter.count, letter.strided_at_source, letter.from_mpi);
    requests.push_back(start_send(letter, sent.back()));
  }
  dawdle();
  for (; remaining > 0; --remaining) {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    OK(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &message, &status));
    CHECK(!awaited[status.MPI_SOURCE].empty());
    const Letter letter = awaited[status.MPI_SOURCE].front();
    awaited[letter.source].pop_front();
    check_status(status, letter.source, letter.tag, letter.count);
    Ints data(letter.count, letter.strided_at_destination);
    OK(MPI_Mrecv(data.data(), data.count, data.type, &message, MPI_STATUS_IGNORE));
    data.expect(letter.seed);
  }
  for (MPI_Request& request : requests) {
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    if (request != MPI_REQUEST_NULL) OK(MPI_Request_free(&request));
  }
  OK(MPI_Barrier(comm_));  // or a wildcard could take a message of the next step
}

// Half of them are nonblocking, and run beside another step.
void RandomProgram::collective() {
  const int kind = below(4);
  const int count = some_count();
  const int root = below(size_);
  const int seed = below(1 << 20);
  const bool blocking = below(2) == 0;
  const int parts = kind >= 2 ? size_ : 1;
  Ints in(count * (kind == 3 ? size_ : 1), false);
  Ints out(count * parts, kind != 1 && below(4) == 0);
  MPI_Request request = MPI_REQUEST_NULL;
  const auto call = [&](auto at_once, auto started, auto... arguments) {
    OK(blocking ? at_once(arguments..., comm_) : started(arguments..., comm_, &request));
  };
  if (kind == 0) {
    if (rank_ == root) out.fill(seed);
    call(MPI_Bcast, MPI_Ibcast, out.data(), count, out.type, root);
  } else if (kind == 1) {
    for (int i = 0; i < count; ++i) {
      in[i] = value_at(seed, i) - ((i + root) % size_ == rank_ ? 0 : 1 + rank_);
    }
    call(MPI_Allreduce, MPI_Iallreduce, in.data(), out.data(), count, MPI_INT, MPI_MAX);
  } else if (kind == 2) {
    in.fill(value_at(seed, rank_ * count));
    call(MPI_Allgather, MPI_Iallgather, in.data(), count, MPI_INT, out.data(), count, out.type);
  } else {
    for (int i = 0; i < in.count; ++i)
      in[i] = value_at(seed + i / count, rank_ * count + i % count);
    call(MPI_Alltoall, MPI_Ialltoall, in.data(), count, MPI_INT, out.data(), count, out.type);
  }
  if (!blocking) run(1);
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  out.expect(kind == 3 ? seed + rank_ : seed);
}

// Each rank writes to another's window and reads it back, and all add to one counter.
void RandomProgram::one_sided() {
  const int count = some_count();
  const int shift = below(size_);
  const int seed = below(1 << 20);
  const int owner = below(size_);
  const int additions = below(20);
  const int flavour = below(3);
  const bool by_fence = below(2) == 0;
  Ints created(count + 1, false, flavour == 1);
  int* base = created.data();
  const MPI_Aint bytes = (count + 1) * sizeof(int);
  MPI_Win window = MPI_WIN_NULL;
  OK(flavour == 0 ? MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, comm_, &base, &window)
                  : MPI_Win_create(base, bytes, sizeof(int), MPI_INFO_NULL, comm_, &window));
  base[count] = 0;
  const int target = (rank_ + shift) % size_;
  const auto epoch = [&](int locked_rank, auto access) {
    OK(by_fence ? MPI_Win_fence(0, window) : MPI_Win_lock(MPI_LOCK_SHARED, locked_rank, 0, window));
    access();
    OK(by_fence ? MPI_Win_fence(0, window) : MPI_Win_unlock(locked_rank, window));
    OK(MPI_Barrier(comm_));
  };
  Ints out(count, below(4) == 0);
  Ints back(count, below(4) == 0);
  const int one = 1;
  int total = -1;
  out.fill(seed + target);
  OK(MPI_Barrier(comm_));
  epoch(target,
        [&] { OK(MPI_Put(out.data(), count, out.type, target, 0, count, MPI_INT, window)); });
  epoch(target,
        [&] { OK(MPI_Get(back.data(), count, back.type, target, 0, count, MPI_INT, window)); });
  epoch(owner, [&] {
    for (int i = 0; i < additions; ++i) {
      OK(MPI_Accumulate(&one, 1, MPI_INT, owner, count, 1, MPI_INT, MPI_SUM, window));
    }
  });
  epoch(owner,
        [&] { OK(MPI_Fetch_and_op(&one, &total, MPI_INT, owner, count, MPI_NO_OP, window)); });
  back.expect(seed + target);
  CHECK_EQ(total, additions * size_);
  CHECK(count == 0 || base[count - 1] == value_at(seed + rank_, count - 1));
  OK(MPI_Win_free(&window));
}

void RandomProgram::split() {
  const std::uint64_t choices = random_();
  const int colour = static_cast<int>(choices >> rank_ % 64 & 1);
  MPI_Comm part = MPI_COMM_NULL;
  OK(MPI_Comm_split(comm_, colour, -rank_, &part));
  RandomProgram(part, choices + colour).run(3);
  OK(MPI_Comm_free(&part));
}

}  // namespace test
