#include "stats/statistics.hpp"

#include <cerrno>
#include <climits>
#include <cstdlib>

#include "coll/coll.hpp"
#include "datatype/op.hpp"
#include "mpid/ch3/device.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/transfer.hpp"
#include "pmi/own_process.hpp"
#include "stats/outputs.hpp"
#include "stats/recorder.hpp"
#include "stats/report/delivery.hpp"
#include "util/settings.hpp"

namespace tern::stats {
namespace {

// Null unless this rank keeps statistics, and once it has reported them. No static owns it, since
// exit handlers may call MPI.
Recorder* recorder = nullptr;

enum class Stage { unborn, in_session, between_sessions, concluded };
Stage stage = Stage::unborn;
pid_t exiting_process = 0;  // that has an exit handler still to run

const pmi::JobFacts& job() { return pmi::client().job(); }

// All the job's ranks, whether or not they have MPI_COMM_WORLD.
Ref<Comm> whole_job() {
  auto comm = make_ref<Comm>(ch3::WellKnown::bootstrap);
  comm->members = make_ref<ch3::RankMap>(ch3::own_job(), 0, job().size, 1);
  comm->bind(comm->members, job().rank);
  return comm;
}

void receive(Comm& comm, const Buffer& buffer, int rank) {
  const int error = ch3::receive(comm, buffer, rank, coll::kStatisticsTag).error;
  if (error != MPI_SUCCESS) fail_recorded(error);
}

// A record is sent only when asked for, so the collector holds one at a time in this form.
void hand_in(int collector) {
  const std::string bytes = recorder->finish();
  const Ref<Comm> comm = whole_job();
  receive(*comm, Buffer::of_bytes(nullptr, 0), collector);
  ch3::send(*comm, Buffer::of_bytes(bytes.data(), bytes.size()), collector, coll::kStatisticsTag,
            ch3::SendMode::synchronous);
}

Record ask_for_record(Comm& comm, int rank) {
  ch3::send(comm, Buffer::of_bytes(nullptr, 0), rank, coll::kStatisticsTag);
  std::string bytes(ch3::wait_for_message(comm, rank, coll::kStatisticsTag).bytes, '\0');
  receive(comm, Buffer::of_bytes(bytes.data(), bytes.size()), rank);
  return Ledger::read(bytes);
}

bool print_here(int stream, std::string_view text) {
  std::FILE* const out = stream == STDOUT_FILENO ? stdout : stderr;
  return std::fwrite(text.data(), 1, text.size(), out) == text.size() && std::fflush(out) == 0;
}

template <class Test>
void collect(const Test& keeps_statistics) {
  Report report;
  report.add(Ledger::read(recorder->finish()));
  const Ref<Comm> comm = whole_job();
  for (int rank = job().rank + 1; rank < job().size; ++rank) {
    try {
      if (keeps_statistics(rank)) report.add(ask_for_record(*comm, rank));
    } catch (const Error& error) {
      warn("the statistics lack rank {}: {}", rank, error.what());
      report.partial = true;
    }
  }
  const std::vector<std::string> failures = deliver(report, {print_here, true});
  pmi::client().note_report_made();
  for (const std::string& failure : failures) warn("{}", failure);
  if (!failures.empty()) pmi::client().spoil_exit_status();
}

// The program has done its work, and may have more to save, so a failure here ends nothing.
template <class Test>
void make_report(int collector, const Test& keeps_statistics) noexcept {
  try {
    if (collector == job().rank) {
      collect(keeps_statistics);
    } else {
      hand_in(collector);
    }
  } catch (const std::exception& error) {
    warn("rank {} cannot report its statistics: {}", job().rank, error.what());
    pmi::client().spoil_exit_status();
  }
  delete std::exchange(recorder, nullptr);
}

// Sessions end with no collective call, and a rank may leave without running its exit handlers:
// only the launcher can say whom to wait for.
void report_at_exit() try {
  // A forked copy of this process exits too, perhaps with the lock held by a thread that it lacks.
  if (exiting_process != getpid()) return;
  const ch3::Locked locked;
  exiting_process = 0;
  if (stage != Stage::between_sessions) return;
  stage = Stage::concluded;
  pmi::Client& launcher = pmi::client();
  launcher.offer_statistics(recorder != nullptr);
  if (recorder == nullptr) return;
  recorder->pause();
  int collector = 0;
  while (collector < job().rank && !launcher.offers_statistics(collector)) ++collector;
  ch3::start_device(/*all_ranks_call=*/false);
  make_report(collector, [&](int rank) { return launcher.offers_statistics(rank); });
  ch3::drain_device(false);
} catch (const std::exception& error) {
  if (recorder == nullptr) return;
  warn("cannot report the statistics: {}", error.what());
  pmi::client().spoil_exit_status();
}

}  // namespace

void prepare() {
  if (ch3::device_started()) return;
  clear_outputs(job());
  announce_writer(pmi::client());
}

void start() {
  if (stage == Stage::unborn && settings().wants_statistics()) {
    if (!ch3::kTrackingBuilt) {
      fail(MPI_ERR_OTHER,
           "statistics were asked for, but this Tern was configured with --disable-tracking; unset "
           "the TERN_STATS variables, or use another build");
    }
    const std::int64_t events =
        settings().stats_timeline.empty()
            ? 0
            : std::max<std::int64_t>(1, settings().stats_timeline_events / job().size);
    recorder = new Recorder({job().id, job().size, !job().parent_port.empty(), job().rank,
                             pmi::host_name(), program_invocation_short_name, check_outputs(job())},
                            events);
    pmi::client().deposit_ledger(recorder->ledger().file());
    ch3::launcher_hooks().at_each_look = refresh;
  }
  if (stage != Stage::concluded) stage = Stage::in_session;
}

void refresh() noexcept {
  if (recorder != nullptr) recorder->refresh();
}

void conclude(Comm& world, bool sessions_remain) {
  const bool keeping = recorder != nullptr;
  if (keeping) recorder->pause();
  int least[] = {keeping ? world.rank() : INT_MAX, sessions_remain ? 0 : 1};
  coll::final_allreduce(world, Buffer(least, 2, Datatype::predefined(MPI_INT)),
                        Op::predefined(MPI_MIN));
  const auto [collector, all_are_done] = least;
  if (collector != INT_MAX && all_are_done == 0) {
    if (keeping) recorder->resume();
    return;
  }
  stage = Stage::concluded;
  if (collector == INT_MAX) return;

  const char own = keeping ? 1 : 0;
  std::vector<char> all(world.rank() == collector ? world.size() : 0);
  coll::gather(world, Buffer::of_bytes(&own, 1), Buffer::of_bytes(all.data(), 1), collector);
  if (keeping) make_report(collector, [&](int rank) { return all[rank] != 0; });
}

void note_last_session_ended() {
  if (stage == Stage::concluded) return;
  stage = Stage::between_sessions;
  if (std::exchange(exiting_process, getpid()) == 0) std::atexit(report_at_exit);
}

}  // namespace tern::stats
