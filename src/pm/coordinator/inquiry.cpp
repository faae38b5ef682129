#include "pm/coordinator/inquiry.hpp"

#include "util/settings.hpp"

namespace tern::pm {
namespace {

using pmi::ThreadAccount;

constexpr int kMostQuestions = 3;
constexpr Nanoseconds kPause = kLastingWait + 50 * kMillisecond;
// For threads that test, which a rank cannot count in advance.
constexpr Nanoseconds kStragglers = 50 * kMillisecond;

bool may_answer(Standing standing) {
  return standing == Standing::unknown || standing == Standing::computing ||
         standing == Standing::sleeping;
}

}  // namespace

Inquiry::Inquiry(Cluster& cluster, const std::map<int, Job>& jobs, int& last_question)
    : cluster_(cluster), jobs_(jobs), question_(last_question), first_question_(last_question + 1) {
  ask();
}

void Inquiry::ask() {
  const Message order = Message("ask").add("number", ++question_);
  for (const auto& [key, site] : cluster_.sites()) site->send(order);
  last_news_ = awake_time();
}

void Inquiry::hear(const Message& news) {
  const auto [entry, is_new] = replies_.try_emplace({news.number("job"), news.number("rank")});
  Reply& reply = entry->second;
  if (news.command() == "standing") {
    reply.rank.standing = static_cast<Standing>(news.number("standing"));
    reply.rank.process = news.number("process");
    if (is_new) last_newcomer_ = awake_time();
    return;
  }
  pmi::Answer answer = pmi::Answer::read(Message::parse(news.text("line")).text("body"));
  if (answer.question < first_question_) return;
  if (reply.answers == 0) last_newcomer_ = awake_time();
  last_news_ = awake_time();
  take_answer(reply, std::move(answer));
}

void Inquiry::take_answer(Reply& reply, pmi::Answer answer) {
  ThreadAccount thread = std::move(answer.thread);
  if (answer.threads != 0) {
    reply.earlier = std::exchange(reply.rank.threads, {});
    reply.rank.first = std::move(answer);
    reply.answers = 0;
    reply.interval = awake_time() - std::exchange(reply.answered, awake_time());
  }
  ++reply.answers;
  if (thread.call.empty()) return;
  if (thread.state == ThreadAccount::State::testing) {
    for (const ThreadAccount& earlier : reply.earlier) {
      if (earlier.call == thread.call && earlier.needs == thread.needs) {
        thread.waited = earlier.waited + reply.interval;
      }
    }
  }
  reply.rank.threads.push_back(std::move(thread));
}

std::optional<Nanoseconds> Inquiry::advance() {
  bool silence = false;     // some have not answered at all
  bool incomplete = false;  // some have not answered the latest question
  bool doubt = false;
  for (const auto& [number, job] : jobs_) {
    for (int rank = 0; rank < job.size(); ++rank) {
      if (job.ranks[rank].exited) continue;
      const auto found = replies_.find({number, rank});
      if (found == replies_.end() || found->second.answers == 0) {
        silence |= found == replies_.end() || may_answer(found->second.rank.standing);
        continue;
      }
      const RankPicture& known = found->second.rank;
      incomplete |=
          known.first.question != question_ || found->second.answers < known.first.threads;
      doubt |= !std::ranges::all_of(known.threads, is_stuck);
    }
  }

  const Nanoseconds patience = std::min(settings().report_patience, kNever / 2);
  if (doubt && question_ - first_question_ + 1 < kMostQuestions) {
    if (awake_time() < last_news_ + kPause) return last_news_ + kPause;
    ask();
    return awake_time();
  }
  Nanoseconds end = replies_.empty() ? 0 : last_news_ + kStragglers;
  if (silence) end = std::max(end, last_newcomer_ + patience);
  if (incomplete) end = std::max(end, last_news_ + patience);
  return awake_time() < end ? std::optional(end) : std::nullopt;
}

RankPicture Inquiry::picture_of(const Job& job, int rank) const {
  const auto found = replies_.find({job.number, rank});
  const RankState& state = job.ranks[rank];
  RankPicture picture =
      found != replies_.end() && !state.exited ? found->second.rank : RankPicture();
  picture.job = job.number;
  picture.rank = rank;
  // A script may run several programs as one rank, and each has the next id.
  picture.job_id = job.id + std::max(job.most_joins - 1, 0);
  picture.host = state.site->name();
  if (state.exited) picture.standing = Standing::exited;
  return picture;
}

Picture Inquiry::picture() const {
  Picture all;
  std::map<int, std::size_t> starts;  // by job
  for (const auto& [number, job] : jobs_) {
    const std::size_t start = starts[number] = all.size();
    for (int rank = 0; rank < job.size(); ++rank) all.push_back(picture_of(job, rank));
    // These two wait for the launcher itself, and so hear no question.
    for (const auto& [key, fetcher] : job.fetchers) {
      if (fetcher.late) continue;
      all[start + fetcher.rank].standing = Standing::fetching;
      all[start + fetcher.rank].awaited = key.first;
    }
    if (job.parent && starts.contains(job.parent->job)) {
      all[starts[job.parent->job] + job.parent->rank].standing = Standing::spawning;
    }
  }
  return all;
}

}  // namespace tern::pm
