// Streams, events, and the thread that runs their work.

#include <sys/prctl.h>

#include <algorithm>

#include "gpu/driver/driver.hpp"

namespace cuda {

namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::microseconds kLateness{15};
constexpr std::chrono::microseconds kPollPeriod{200};  // of a word that a stream waits for
constexpr std::uintptr_t kLegacyHandle = 1;
constexpr std::uintptr_t kPerThreadHandle = 2;

bool has_work_before(Stream stream, std::uint64_t serial) {
  return !stream->queue.empty() && stream->queue.front().serial < serial;
}

bool has_work_before(Context context, std::uint64_t serial) {
  return std::any_of(context->streams.begin(), context->streams.end(),
                     [&](Stream each) { return has_work_before(each, serial); });
}

// The legacy stream and the blocking streams wait for each other.
bool must_wait(Stream stream, std::uint64_t serial) {
  const ContextState& context = *stream->context;
  if (stream != context.legacy) {
    return has_work_before(stream, serial) ||
           (stream->blocking && has_work_before(context.legacy, serial));
  }
  return std::any_of(context.streams.begin(), context.streams.end(),
                     [&](Stream each) { return each->blocking && has_work_before(each, serial); });
}

bool advance(Stream stream) {
  if (stream->queue.empty()) return false;
  const Work& work = stream->queue.front();
  if (must_wait(stream, work.serial) || !work.attempt()) return false;
  stream->queue.pop_front();
  driver().work_went.notify_all();
  return true;
}

// Newest first, so that whoever relies on an order between streams is found out.
bool advance_any() {
  std::vector<Stream> due;
  const auto now = Clock::now();
  for (const ContextState& context : driver().contexts) {
    for (Stream stream : context.streams) {
      if (!stream->queue.empty() && stream->queue.front().due <= now) due.push_back(stream);
    }
  }
  std::sort(due.begin(), due.end(),
            [](Stream a, Stream b) { return a->queue.front().serial > b->queue.front().serial; });
  return std::any_of(due.begin(), due.end(), advance);
}

Result create_stream(const char* function, Stream* stream, unsigned flags) {
  return enter(function, [&] {
    require(flags <= kNonBlocking, kInvalidValue, "unknown flags");
    *stream = new_stream(current_context(), flags != kNonBlocking);
  });
}

}  // namespace

void run_worker() {
  prctl(PR_SET_TIMERSLACK, 1000);  // nanoseconds; whoever waits for this thread is spinning
  Driver& state = driver();
  const std::lock_guard guard(state.lock);
  for (bool moved = true;;) {
    state.worker_idle =
        std::none_of(std::begin(state.contexts), std::end(state.contexts),
                     [](ContextState& each) { return has_work_before(&each, UINT64_MAX); });
    if (state.worker_idle) {
      state.work_came.wait(state.lock);
      moved = true;
      continue;
    }
    state.work_came.wait_for(state.lock, moved ? kLateness : kPollPeriod);
    for (moved = false; advance_any();) moved = true;
  }
}

Stream new_stream(Context context, bool blocking) {
  std::erase_if(context->streams,
                [](Stream each) { return each->state != kSuccess && each->queue.empty(); });
  return context->streams.emplace_back(
      &driver().streams.emplace_back(StreamState{context, blocking}));
}

Stream resolve(Stream stream) {
  const auto handle = reinterpret_cast<std::uintptr_t>(stream);
  if (handle <= kLegacyHandle) return current_context()->legacy;
  if (handle == kPerThreadHandle) {
    Stream& own = current_context()->per_thread[std::this_thread::get_id()];
    if (own == nullptr) own = new_stream(current_context(), true);
    return own;
  }
  require(std::any_of(driver().streams.begin(), driver().streams.end(),
                      [&](const StreamState& each) { return &each == stream; }),
          kInvalidHandle, "not a stream");
  require(stream->state == kSuccess, stream->state, "the stream or its context was destroyed");
  return stream;
}

Stream admit(Stream stream) {
  current_context();
  Context context = resolve(stream)->context;
  driver().work_went.wait(driver().lock, [&] { return context->draining == 0; });
  return resolve(stream);
}

void submit(Stream stream, std::function<bool()> attempt) {
  stream->queue.push_back({++driver().serial, Clock::now() + kLateness, std::move(attempt)});
  if (driver().worker_idle) driver().work_came.notify_one();
}

// The caller runs this stream's work, which saves two switches. Other streams stay late.
void finish(Stream stream) {
  for (const std::uint64_t end = ++driver().serial; must_wait(stream, end);) {
    if (!advance(stream)) driver().work_went.wait(driver().lock);
  }
}

void drain(Context context) {
  ++context->draining;
  driver().work_went.wait(driver().lock, [&] { return !has_work_before(context, UINT64_MAX); });
  --context->draining;
  driver().work_went.notify_all();
}

Result cuStreamCreate(Stream* stream, unsigned flags) {
  return create_stream(__func__, stream, flags);
}

Result cuStreamCreateWithPriority(Stream* stream, unsigned flags, int /*priority*/) {
  return create_stream(__func__, stream, flags);
}

Result cuStreamDestroy_v2(Stream stream) {
  return enter(__func__, [&] {
    require(resolve(stream) == stream, kInvalidHandle, "a default stream cannot be destroyed");
    stream->state = kInvalidHandle;
  });
}

Result cuStreamGetCtx(Stream stream, Context* context) {
  return enter(__func__, [&] { *context = resolve(stream)->context; });
}

// The stand-in has no graphs.
Result cuStreamIsCapturing(Stream stream, int* status) {
  *status = 0;
  return enter(__func__, [&] { resolve(stream); });
}

Result cuStreamQuery(Stream stream) {
  bool busy = false;
  const Result result = enter(__func__, [&] { busy = must_wait(resolve(stream), UINT64_MAX); });
  return busy ? kNotReady : result;
}

Result cuStreamSynchronize(Stream stream) {
  return enter(__func__, [&] { finish(resolve(stream)); });
}

Result cuCtxSynchronize() {
  return enter(__func__, [&] {
    Context context = current_context();
    const std::uint64_t end = ++driver().serial;
    driver().work_went.wait(driver().lock, [&] { return !has_work_before(context, end); });
  });
}

Result cuEventCreate(Event* event, unsigned /*flags*/) {
  return enter(__func__,
               [&] { *event = &driver().events.emplace_back(EventState{owned_by_current()}); });
}

Result cuCtxRecordEvent(Context context, Event event) {
  return enter(__func__, [&] {
    require_alive(event);
    require(event->context == context, kInvalidHandle, "the event is of another context");
    event->serial = ++driver().serial;
  });
}

Result cuEventQuery(Event event) {
  bool busy = false;
  const Result result = enter(__func__, [&] {
    require_alive(event);
    busy = has_work_before(event->context, event->serial);
  });
  return busy ? kNotReady : result;
}

}  // namespace cuda
