// The collectives that move data, against what each rank works out for itself.
#include <chrono>

#include "mpi/collective/trials.hpp"

namespace {

using test::Over;
using test::Trial;
using test::Words;

constexpr int kVolume = 90001;
constexpr int kEveryone = 99;  // as the rank that a word is for

// A buffer with a block for each peer. Varying blocks may be empty, and in two trials of three lie
// in reverse order with gaps.
struct Blocks {
  // Block i has length(i) words.
  template <class Length>
  Blocks(const Trial& trial, int buffer, bool varying, const Length& length)
      : counts(trial.peers), places(trial.peers), words(0, 1) {
    const bool scattered = varying && (trial.number + trial.rank) % 3 != 0;
    int end = 0;
    for (int turn = 0; turn < trial.peers; ++turn) {
      const int peer = scattered ? trial.peers - 1 - turn : turn;
      counts[peer] = length(peer);
      places[peer] = end;
      total += counts[peer];
      end += counts[peer] + (scattered ? 1 : 0);
    }
    words = Words(end, trial.stride(buffer));
  }

  void fill(int peer, const Trial& trial, int to) {
    for (int index = 0; index < counts[peer]; ++index) {
      words[places[peer] + index] = trial.sent(to, index);
    }
  }
  void fill_for_each(const Trial& trial) {
    for (int peer = 0; peer < trial.peers; ++peer) fill(peer, trial, peer);
  }
  void check(const Trial& trial, int to) {
    int wrong = 0;
    for (int peer = 0; peer < trial.peers; ++peer) {
      for (int index = 0; index < counts[peer]; ++index) {
        wrong += words[places[peer] + index] != trial.received(peer, to, index) ? 1 : 0;
      }
    }
    CHECK_EQ(wrong, 0);
    words.check_written(total);
  }

  std::vector<int> counts;
  std::vector<int> places;
  int total = 0;
  Words words;
};

int length_of(const Trial& trial, bool varying, int key) {
  return varying ? trial.count * ((key + trial.number) % 4) / 2 : trial.count;
}

void fill(Words& words, int count, const Trial& trial, int to) {
  for (int index = 0; index < count; ++index) words[index] = trial.sent(to, index);
}

void check_from_root(Words& words, int count, const Trial& trial, int to) {
  int wrong = 0;
  for (int index = 0; index < count; ++index) {
    wrong += words[index] != trial.received(trial.root, to, index) ? 1 : 0;
  }
  CHECK_EQ(wrong, 0);
  words.check_written(count);
}

// One block of each process, and a buffer with all of them.
struct OneAndAll {
  OneAndAll(const Trial& trial, bool varying, bool has_all)
      : count(length_of(trial, varying, trial.rank)),
        in_place(trial.in_place && has_all),
        own(count, trial.stride(0)),
        all(trial, 1, varying, [&](int peer) { return length_of(trial, varying, peer); }),
        own_base(in_place ? MPI_IN_PLACE : own.base()),
        own_type(in_place ? MPI_DATATYPE_NULL : own.type),
        all_base(has_all ? all.words.base() : nullptr),
        all_type(has_all ? all.words.type : MPI_DATATYPE_NULL) {}

  void fill_own(const Trial& trial) {
    all.words.blank();
    fill(own, count, trial, kEveryone);
    if (in_place) all.fill(trial.rank, trial, kEveryone);
  }

  int count;
  bool in_place;
  Words own;
  Blocks all;
  void* own_base;
  MPI_Datatype own_type;
  void* all_base;
  MPI_Datatype all_type;
};

template <bool kVarying>
void gather(Trial& trial) {
  OneAndAll data(trial, kVarying, trial.is_root);
  const auto before = [&] { data.fill_own(trial); };
  const auto after = [&] {
    if (trial.is_root) data.all.check(trial, kEveryone);
  };
  if (kVarying) {
    trial.run(before, after, MPI_Gatherv, MPI_Igatherv, MPI_Gatherv_init, data.own_base, data.count,
              data.own_type, data.all_base, trial.is_root ? data.all.counts.data() : nullptr,
              data.all.places.data(), data.all_type, trial.root_argument);
  } else {
    trial.run(before, after, MPI_Gather, MPI_Igather, MPI_Gather_init, data.own_base, data.count,
              data.own_type, data.all_base, data.count, data.all_type, trial.root_argument);
  }
}

template <bool kVarying>
void scatter(Trial& trial) {
  OneAndAll data(trial, kVarying, trial.is_root);
  const auto before = [&] {
    data.own.blank();
    if (trial.is_root) data.all.fill_for_each(trial);
  };
  const auto after = [&] {
    const bool receives = trial.faces_root && !data.in_place;
    check_from_root(data.own, receives ? data.count : 0, trial, trial.rank);
  };
  if (kVarying) {
    trial.run(before, after, MPI_Scatterv, MPI_Iscatterv, MPI_Scatterv_init, data.all_base,
              data.all.counts.data(), data.all.places.data(), data.all_type, data.own_base,
              data.count, data.own_type, trial.root_argument);
  } else {
    trial.run(before, after, MPI_Scatter_c, MPI_Iscatter_c, MPI_Scatter_init_c, data.all_base,
              data.count, data.all_type, data.own_base, data.count, data.own_type,
              trial.root_argument);
  }
}

template <bool kVarying>
void allgather(Trial& trial) {
  OneAndAll data(trial, kVarying, true);
  const auto before = [&] { data.fill_own(trial); };
  const auto after = [&] { data.all.check(trial, kEveryone); };
  if (kVarying) {
    const std::vector<MPI_Count> counts(data.all.counts.begin(), data.all.counts.end());
    const std::vector<MPI_Aint> places(data.all.places.begin(), data.all.places.end());
    trial.run(before, after, MPI_Allgatherv_c, MPI_Iallgatherv_c, MPI_Allgatherv_init_c,
              data.own_base, data.count, data.own_type, data.all_base, counts.data(), places.data(),
              data.all_type);
  } else {
    trial.run(before, after, MPI_Allgather, MPI_Iallgather, MPI_Allgather_init, data.own_base,
              data.count, data.own_type, data.all_base, data.count, data.all_type);
  }
}

// The arrays of a w form.
struct Typed {
  explicit Typed(const Blocks& blocks) : places(blocks.places) {
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    OK(MPI_Type_get_extent(blocks.words.type, &lower_bound, &extent));
    for (int& place : places) place *= static_cast<int>(extent);
    for (const int count : blocks.counts) {
      types.push_back(count == 0 ? MPI_DATATYPE_NULL : blocks.words.type);
    }
  }
  std::vector<int> places;
  std::vector<MPI_Datatype> types;
};

template <char kLetter>
void alltoall(Trial& trial) {
  constexpr bool kVarying = kLetter != ' ';
  // In place, a pair must send each other equal amounts.
  const int skew = trial.in_place ? 1 : 2;
  Blocks out(trial, 0, kVarying,
             [&](int peer) { return length_of(trial, kVarying, trial.rank + skew * peer); });
  Blocks in(trial, 1, kVarying,
            [&](int peer) { return length_of(trial, kVarying, peer + skew * trial.rank); });
  void* send = trial.in_place ? MPI_IN_PLACE : out.words.base();
  const auto before = [&] {
    in.words.blank();
    (trial.in_place ? in : out).fill_for_each(trial);
  };
  const auto after = [&] { in.check(trial, trial.rank); };
  if (kLetter == 'w') {
    const Typed typed_out(out);
    const Typed typed_in(in);
    trial.run(before, after, MPI_Alltoallw, MPI_Ialltoallw, MPI_Alltoallw_init, send,
              out.counts.data(), typed_out.places.data(), typed_out.types.data(), in.words.base(),
              in.counts.data(), typed_in.places.data(), typed_in.types.data());
  } else if (kLetter == 'v') {
    trial.run(before, after, MPI_Alltoallv, MPI_Ialltoallv, MPI_Alltoallv_init, send,
              out.counts.data(), out.places.data(), out.words.type, in.words.base(),
              in.counts.data(), in.places.data(), in.words.type);
  } else {
    trial.run(before, after, MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init, send, trial.count,
              out.words.type, in.words.base(), trial.count, in.words.type);
  }
}

void bcast(Trial& trial) {
  Words words(trial.count, trial.stride(0));
  // The same signature as one element on some ranks and many on others.
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  OK(MPI_Type_contiguous(trial.count, words.type, &whole));
  OK(MPI_Type_commit(&whole));
  const bool as_one = trial.rank % 3 == 1;
  trial.run(
      [&] {
        words.blank();
        if (trial.is_root) fill(words, trial.count, trial, kEveryone);
      },
      [&] {
        if (trial.faces_root) check_from_root(words, trial.count, trial, kEveryone);
      },
      MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, words.base(), as_one ? 1 : trial.count,
      as_one ? whole : words.type, trial.root_argument);
  OK(MPI_Type_free(&whole));
}

// Test jobs have one host, and so one clock.
double clock_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void barrier(Trial& trial) {
  double entered = 0;
  trial.run([&] { entered = clock_seconds(); },
            [&] {
              const double left = clock_seconds();
              double last_entered = 0;
              OK(MPI_Allreduce(&entered, &last_entered, 1, MPI_DOUBLE, MPI_MAX, trial.comm));
              CHECK(left >= last_entered);
            },
            MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init);
}

}  // namespace

MPI_CASE(reference, barrier) { for_trials(Over::both, 0, barrier); }
MPI_CASE(reference, bcast) { for_trials(Over::both, 3 * kVolume, bcast); }
MPI_CASE(reference, gather) { for_trials(Over::both, kVolume / 2, gather<false>); }
MPI_CASE(reference, scatter) { for_trials(Over::both, kVolume / 2, scatter<false>); }
MPI_CASE(reference, allgather) { for_trials(Over::both, kVolume, allgather<false>); }
MPI_CASE(reference, allgatherv) { for_trials(Over::both, kVolume / 2, allgather<true>); }
MPI_CASE(reference, alltoall) { for_trials(Over::both, kVolume, alltoall<' '>); }
MPI_CASE(reference, gatherv) { for_trials(Over::both, kVolume / 2, gather<true>); }
MPI_CASE(reference, scatterv) { for_trials(Over::both, kVolume / 2, scatter<true>); }
MPI_CASE(reference, alltoallv) { for_trials(Over::both, kVolume / 2, alltoall<'v'>); }
MPI_CASE(reference, alltoallw) { for_trials(Over::both, kVolume / 2, alltoall<'w'>); }
