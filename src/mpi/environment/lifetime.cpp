// The start and end of the library: the world model, and what it shares with sessions.

#include "mpi/environment/lifetime.hpp"

#include <pthread.h>

#include "api/environment.hpp"
#include "coll/coll.hpp"
#include "coll/core/mismatch.hpp"
#include "coll/selection.hpp"
#include "mpi/arguments/environment_info.hpp"
#include "mpi/communicator/world.hpp"
#include "mpi/dynamic/parent.hpp"
#include "mpi/errors/raise.hpp"
#include "mpi/hangs/answer.hpp"
#include "mpi/io/worker.hpp"
#include "mpi/memory/shared_malloc.hpp"
#include "mpi/pt2pt/buffered.hpp"
#include "mpi/state.hpp"
#include "mpi/stream/stream.hpp"
#include "mpid/ch3/device.hpp"
#include "pmi/client.hpp"
#include "stats/statistics.hpp"
#include "util/memory_reserve.hpp"
#include "util/own_threads.hpp"
#include "util/recycled.hpp"
#include "util/settings.hpp"

namespace tern::mpi {
namespace {

enum class World { unborn, live, finalizing, finalized };

World world_state = World::unborn;
int instances = 0;
bool sessions_used = false;
int world_thread_level = MPI_THREAD_SINGLE;
pthread_t main_thread;

void start_library() {
  pmi::Client& launcher = pmi::client();
  try {
    stats::prepare();
    coll::check_settings();
    ch3::start_device(/*all_ranks_call=*/!sessions_used);
    answer_launcher();
    ch3::launcher_hooks().lost_send = report_lost_send;
    launcher.set_finalized(false);
    stats::start();
    start_shared_malloc();
    if (wants_polling_thread()) ch3::start_progress_thread();
  } catch (...) {
    // The launcher would take a refused session for one left open.
    launcher.set_finalized(true);
    throw;
  }
}

void add_instance() {
  keep_reserve();
  check_reserve();
  define_datatypes();
  if (instances == 0) start_library();
  ++instances;
  if (!library_ready) library_ready = true;  // MPI_Pready reads it with no lock
}

void remove_instance(bool job_is_done) {
  if (instances == 1) Stream::await_all();
  if (--instances != 0) return;
  ch3::stop_threads();
  io::stop_worker();
  detach_process_send_buffer();
  close_dynamic();
  ch3::drain_device(job_is_done);
  if (instances != 0) return;  // another thread began a session meanwhile
  library_ready = false;
  stop_shared_malloc();
  give_up_reserve();
  Recycled::drop_spares();
  stats::note_last_session_ended();
  pmi::client().set_finalized(true);
}

void describe_start(int thread_level) {
  environment_info().set("maxprocs", std::to_string(ch3::own_job_size()));
  environment_info().set(kThreadLevelKey, kThreadLevels[thread_level]);
}

}  // namespace

// Sessions may be begun from any thread, whatever level each asks for, so the lock stays on.
void begin_instance() {
  sessions_used = true;
  ch3::stay_threaded();
  add_instance();
}

void end_instance() { remove_instance(false); }

void init_thread(int* /*argc*/, char*** /*argv*/, int required, int& provided) {
  if (world_state != World::unborn) {
    fail(MPI_ERR_OTHER, "MPI has already been {}; a process can initialise it only once",
         world_state == World::finalized ? "finalized" : "initialised");
  }
  if (required < MPI_THREAD_SINGLE || required > MPI_THREAD_MULTIPLE) {
    fail(MPI_ERR_ARG, "argument required is {}; it must be one of the MPI_THREAD_ levels",
         required);
  }
  add_instance();
  provided = world_thread_level = required;
  main_thread = pthread_self();
  ch3::set_threaded(required == MPI_THREAD_MULTIPLE);
  if (required == MPI_THREAD_MULTIPLE) ch3::use_channels();
  create_world();
  world_state = World::live;
  describe_start(required);
  connect_to_parent();
}

void init(int* argc, char*** argv) {
  int provided = 0;
  init_thread(argc, argv, MPI_THREAD_SINGLE, provided);
}

void finalize() {
  if (world_state != World::live) {
    fail(MPI_ERR_OTHER, "MPI_Init has not been called, or MPI_Finalize already has");
  }
  world_state = World::finalizing;
  Stream::await_all();
  destroy_world();
  // A rank that has freed its receive makes progress only until the barrier ends.
  if (instances == 1) detach_process_send_buffer();
  // Until every rank is here, one may still need this rank: to answer a cancel, say.
  stats::conclude(world(), /*sessions_remain=*/instances > 1);
  const int mismatch = coll::unreceived_part(world());
  const Ref<Comm> to_be_told = mismatch != MPI_SUCCESS ? &world() : nullptr;
  release_world();
  remove_instance(!sessions_used);
  world_state = World::finalized;
  ch3::set_threaded(true);
  if (to_be_told) fail_on(to_be_told.get(), mismatch);
}

void initialized(bool& flag) { flag = world_state != World::unborn; }

void finalized(bool& flag) { flag = world_state == World::finalized; }

void query_thread(int& provided) {
  provided = world_state == World::unborn ? MPI_THREAD_MULTIPLE : world_thread_level;
}

void is_thread_main(bool& flag) {
  flag = world_state != World::unborn && pthread_equal(main_thread, pthread_self()) != 0;
}

}  // namespace tern::mpi
