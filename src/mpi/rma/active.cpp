// Active target: fence, and post, start, complete and wait.

#include "api/rma.hpp"
#include "coll/coll.hpp"
#include "comm/group.hpp"
#include "mpi/rma/target.hpp"
#include "mpi/rma/window.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern {

struct rma::Partners {
  std::vector<int> ranks;  // ascending
  Transfers receives;      // one for each rank, or none under MPI_MODE_NOCHECK
  Transfers sends;
  std::size_t finished = 0;  // the origins, from the first, whose epochs are over
};

namespace {

using rma::Completion;
using rma::Partners;
using Access = rma::Epochs::Access;

Buffer signal() noexcept { return Buffer::of_bytes(nullptr, 0); }

std::shared_ptr<Partners> partners_in(const Window& win, const Group& group,
                                      std::shared_ptr<Partners>& spare) {
  auto partners = spare.use_count() == 1 ? std::move(spare) : std::make_shared<Partners>();
  partners->ranks.clear();
  partners->finished = 0;
  for (int member = 0; member < group.size(); ++member) {
    const int rank = win.comm().members->rank_of(group.members->at(member));
    if (rank == MPI_UNDEFINED) {
      fail(MPI_ERR_GROUP,
           "rank {} of the group is not in the window; take the group from MPI_Win_get_group",
           member);
    }
    partners->ranks.push_back(rank);
  }
  std::sort(partners->ranks.begin(), partners->ranks.end());
  return partners;
}

void expect_signals(Window& win, Partners& partners, int tag) {
  for (const int rank : partners.ranks) {
    partners.receives.add(ch3::start_receive(win.comm(), signal(), rank, tag));
  }
}

void send_signals(Window& win, Partners& partners, int tag) {
  for (const int rank : partners.ranks) {
    partners.sends.add(ch3::start_send(win.comm(), signal(), rank, tag));
  }
}

void explain_signals(ch3::Explanation& why, const Window& win, const Partners& partners,
                     const char* call) {
  for (std::size_t index = 0; index < partners.ranks.size(); ++index) {
    if (!partners.receives[index].done) why.awaits(call, &win.comm(), partners.ranks[index]);
  }
}

void report_failure(Partners& partners) {
  const int errors[] = {partners.receives.clear(), partners.sends.clear()};
  for (const int error : errors) {
    if (error != MPI_SUCCESS) fail_recorded(error);
  }
}

std::shared_ptr<Partners> origins_of(const Window& win) {
  if (!win.epochs.origins) {
    fail(MPI_ERR_RMA_SYNC, "no exposure epoch is open; call MPI_Win_post first");
  }
  return win.epochs.origins;
}

// An origin's signal follows its batches, so those have at least arrived.
bool exposure_is_over(const Window& win, Partners& origins) {
  for (; origins.finished < origins.ranks.size(); ++origins.finished) {
    if (!origins.receives[origins.finished].done ||
        (win.target() != nullptr && win.target()->busy_with(origins.ranks[origins.finished]))) {
      return false;
    }
  }
  return origins.sends.done();
}

void end_exposure(Window& win, Partners& origins) {
  win.epochs.spare_origins = std::move(win.epochs.origins);
  win.tell_memcheck();
  report_failure(origins);
}

}  // namespace

// MPI_Win_start does not wait, so the targets that post early can be reached early.
bool rma::await_post(Window& window, int rank) {
  const std::shared_ptr<Partners> targets = window.epochs.targets;
  const auto found = std::lower_bound(targets->ranks.begin(), targets->ranks.end(), rank);
  if (found == targets->ranks.end() || *found != rank) return false;
  if (targets->receives.empty()) return true;
  const ch3::Request& post = targets->receives[found - targets->ranks.begin()];
  if (!post.done) {
    ch3::wait_until(
        [&] { return post.done; },
        [&](ch3::Explanation& why) { why.awaits("MPI_Win_post", &window.comm(), rank); });
  }
  if (post.status.error != MPI_SUCCESS) fail_recorded(post.status.error);
  return true;
}

namespace mpi {

void win_fence(int assertions, Window& win) {
  rma::check_assertions(
      assertions, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
  // An operation that follows a fence can only be completed by one, whatever that asserts.
  if (win.epochs.access != Access::fence || win.epochs.origins) win.epochs.check_closed();
  win.flush(rma::kEveryone, Completion::remote);
  win.set_access((assertions & MPI_MODE_NOSUCCEED) != 0 ? Access::none : Access::after_fence);
  // Its messages order the direct operations too.
  coll::barrier_with_tag(win.comm(), rma::kBarrierTag);
  win.tell_memcheck();
  win.report_failure();
}

void win_post(Group& group, int assertions, Window& win) {
  rma::check_assertions(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
  rma::Epochs& epochs = win.epochs;
  if (epochs.access == Access::fence) epochs.check_no_access();
  if (epochs.origins) {
    fail(MPI_ERR_RMA_SYNC, "the window has been posted already; call MPI_Win_wait first");
  }
  epochs.origins = partners_in(win, group, epochs.spare_origins);
  if (epochs.access == Access::after_fence) win.set_access(Access::none);
  if ((assertions & MPI_MODE_NOCHECK) == 0) send_signals(win, *epochs.origins, rma::kPostTag);
  expect_signals(win, *epochs.origins, rma::kCompleteTag);
}

void win_start(Group& group, int assertions, Window& win) {
  rma::check_assertions(assertions, MPI_MODE_NOCHECK);
  win.epochs.check_no_access();
  win.epochs.targets = partners_in(win, group, win.epochs.spare_targets);
  win.set_access(Access::start);
  if (assertions == 0) expect_signals(win, *win.epochs.targets, rma::kPostTag);
}

void win_complete(Window& win) {
  if (win.epochs.access != Access::start) {
    fail(MPI_ERR_RMA_SYNC, "no epoch of MPI_Win_start is open; call that first");
  }
  const std::shared_ptr<Partners> targets = win.epochs.targets;
  win.send(rma::kEveryone);
  send_signals(win, *targets, rma::kCompleteTag);
  // Only a dynamic window's target can refuse what this rank has let through, and only by message.
  win.flush(rma::kEveryone,
            win.regions && win.origin() != nullptr ? Completion::remote : Completion::sent);
  ch3::wait_until([&] { return targets->receives.done() && targets->sends.done(); },
                  [&](ch3::Explanation& why) {
                    if (!targets->receives.empty()) {
                      explain_signals(why, win, *targets, "MPI_Win_post");
                    }
                  });
  win.epochs.spare_targets = std::move(win.epochs.targets);
  win.set_access(Access::none);
  report_failure(*targets);
  win.report_failure();
}

void win_wait(Window& win) {
  const std::shared_ptr<Partners> origins = origins_of(win);
  ch3::wait_until(
      [&] { return exposure_is_over(win, *origins); },
      [&](ch3::Explanation& why) { explain_signals(why, win, *origins, "MPI_Win_complete"); });
  end_exposure(win, *origins);
}

void win_test(Window& win, bool& flag) {
  const std::shared_ptr<Partners> origins = origins_of(win);
  ch3::progress();
  flag = exposure_is_over(win, *origins);
  if (flag) return end_exposure(win, *origins);
  ch3::found_nothing(
      [&](ch3::Explanation& why) { explain_signals(why, win, *origins, "MPI_Win_complete"); });
}

}  // namespace mpi
}  // namespace tern
