// Registrations for events, and delivery.
//
// A transfer may end inside a packet handler, which must not call the user's code. Its event waits
// in a bounded buffer until the MPI call ends, where a callback may do anything. One thread
// delivers at a time, so callbacks never overlap and events come in order.

#include <array>
#include <cstring>

#include "api/tools.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/support.hpp"
#include "mpi/tools/transfer_event.hpp"
#include "mpid/ch3/device.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::mpi {
namespace {

using namespace tools;

constexpr MPI_T_cb_safety kSafety = MPI_T_CB_REQUIRE_NONE;  // that the end of a call requires

struct Event {
  TransferEvent data;
  Nanoseconds time;
  std::uint64_t number;
  const ch3::MatchQueues* queues;  // only compared
};

struct Registration : Counted {
  struct Callback {
    MPI_T_event_cb_function* function = nullptr;
    void* user_data = nullptr;
  };

  // The one that promises least, which any of them is enough for.
  [[nodiscard]] Callback callback() const noexcept {
    const auto* const found =
        std::ranges::find_if(callbacks, [](auto& each) { return each.function != nullptr; });
    return found != callbacks.end() ? *found : Callback();
  }
  [[nodiscard]] bool wants(const ch3::MatchQueues* where) const noexcept {
    return callback().function != nullptr && (!queues || queues.get() == where);
  }

  MPI_T_event_registration handle = nullptr;
  Ref<ch3::MatchQueues> queues;  // if it is bound to a communicator
  std::uint64_t first_event = 0;
  std::array<Callback, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE + 1> callbacks;  // by safety
  MPI_T_event_dropped_cb_function* dropped_handler = nullptr;
  MPI_Count dropped = 0;
  MPI_T_event_free_cb_function* free_handler = nullptr;  // once it has been freed
  void* free_data = nullptr;
};

class Events final : public ch3::TransferSink {
 public:
  void record(const ch3::Transfer& transfer) noexcept override;
  void deliver();
  // Calls its free handler, now or when its callback in progress has returned.
  void retire(Registration& registration) const;
  // Transfers are tracked only while somebody listens.
  void update_subscription();

  HandleTable<MPI_T_event_registration, Ref<Registration>> registrations;
  std::uint64_t raised = 0;
  const Event* current = nullptr;  // whose callback is running

 private:
  template <class Call>
  void call_back(Registration& registration, const Call& call);

  std::vector<Event> waiting_;
  Nanoseconds last_time_ = 0;
  bool delivering_ = false;
  const Registration* being_called_ = nullptr;
};

Events& events() { return lasting<Events>(); }

void deliver_at_end_of_call() noexcept { events().deliver(); }

void Events::record(const ch3::Transfer& transfer) noexcept {
  const ch3::MatchQueues* const where =
      transfer.context != nullptr ? &transfer.context->queues() : nullptr;
  const bool room = std::ssize(waiting_) < settings().event_buffer;
  bool wanted = false;
  for (const auto& [handle, registration] : registrations) {
    if (!registration->wants(where)) continue;
    wanted = true;
    if (!room) ++registration->dropped;
  }
  if (!wanted) return;
  ch3::set_end_of_call(deliver_at_end_of_call);
  if (!room) return;
  last_time_ = std::max(last_time_, transfer.weight != 0 ? transfer.ended : now());
  waiting_.push_back({TransferEvent::of(transfer), last_time_, raised++, where});
}

template <class Call>
void Events::call_back(Registration& registration, const Call& call) {
  being_called_ = &registration;
  {
    const ch3::Unlocked unlocked;
    call();
  }
  being_called_ = nullptr;
  retire(registration);
}

// Events that the callbacks themselves raise wait for the end of the next call.
void Events::deliver() {
  if (std::exchange(delivering_, true)) return;
  ch3::set_end_of_call(nullptr);
  const std::vector<Event> batch = std::exchange(waiting_, {});
  std::vector<std::pair<Ref<Registration>, MPI_Count>> listeners;  // with what each lost after it
  for (const auto& [handle, registration] : registrations) {
    listeners.emplace_back(registration, std::exchange(registration->dropped, 0));
  }

  for (const Event& event : batch) {
    current = &event;
    for (const auto& listener : listeners) {
      Registration& to = *listener.first;
      if (event.number < to.first_event || !to.wants(event.queues)) continue;
      const Registration::Callback callback = to.callback();
      const auto instance = reinterpret_cast<MPI_T_event_instance>(const_cast<Event*>(&event));
      call_back(to, [&] { callback.function(instance, to.handle, kSafety, callback.user_data); });
    }
  }
  current = nullptr;
  for (const auto& listener : listeners) {
    Registration& to = *listener.first;
    auto* const handler = to.dropped_handler;
    if (listener.second == 0 || handler == nullptr) continue;
    void* const user_data = to.callback().user_data;
    call_back(to, [&] { handler(listener.second, to.handle, 0, kSafety, user_data); });
  }
  delivering_ = false;
}

void Events::retire(Registration& registration) const {
  if (&registration == being_called_ || registration.free_handler == nullptr) return;
  auto* const handler = std::exchange(registration.free_handler, nullptr);
  const ch3::Unlocked unlocked;
  handler(registration.handle, kSafety, registration.free_data);
}

void Events::update_subscription() {
  const auto listens = [](auto& entry) { return entry.second->callback().function != nullptr; };
  std::ranges::any_of(registrations, listens) ? ch3::subscribe(*this, Times::all)
                                              : ch3::tracer().unsubscribe(*this);
}

Registration& registration_of(MPI_T_event_registration handle) {
  return *events().registrations.of(handle);
}

Registration::Callback& callback_of(MPI_T_event_registration handle, MPI_T_cb_safety safety) {
  auto& callbacks = registration_of(handle).callbacks;
  if (static_cast<std::size_t>(safety) >= callbacks.size()) refuse(MPI_T_ERR_INVALID);
  return callbacks[safety];
}

void silence(Registration& registration) noexcept {
  registration.callbacks = {};
  registration.dropped_handler = nullptr;
}

const Event& event_of(MPI_T_event_instance instance) {
  const Event* const event = events().current;
  if (event == nullptr || static_cast<const void*>(instance) != event) {
    refuse(MPI_T_ERR_INVALID_HANDLE);
  }
  return *event;
}

}  // namespace

void tools::free_event_registrations() noexcept {
  for (const auto& [handle, registration] : events().registrations) silence(*registration);
  events().registrations.clear();
  events().update_subscription();
}

void t_event_handle_alloc(int event_index, void* obj_handle, MPI_Info info,
                          MPI_T_event_registration* registration) {
  const EventType& type = at(event_types(), event_index);
  check_info(info);
  const auto made = make_ref<Registration>();
  if (type.of_comm) made->queues = queues_behind(obj_handle);
  made->first_event = events().raised;
  // Delivery rides on the library lock, which spares every other program a check in each call.
  ch3::stay_threaded();
  *registration = made->handle = events().registrations.add(made);
}

void t_event_handle_free(MPI_T_event_registration registration, void* user_data,
                         MPI_T_event_free_cb_function* free_cb_function) {
  const Ref<Registration> freed = &registration_of(registration);
  events().deliver();
  events().registrations.free(registration);
  silence(*freed);
  events().update_subscription();
  freed->free_handler = free_cb_function;
  freed->free_data = user_data;
  events().retire(*freed);
}

void t_event_register_callback(MPI_T_event_registration registration, MPI_T_cb_safety cb_safety,
                               MPI_Info info, void* user_data,
                               MPI_T_event_cb_function* event_cb_function) {
  check_info(info);
  callback_of(registration, cb_safety) = {event_cb_function, user_data};
  events().update_subscription();
}

void t_event_set_dropped_handler(MPI_T_event_registration registration,
                                 MPI_T_event_dropped_cb_function* dropped_cb_function) {
  registration_of(registration).dropped_handler = dropped_cb_function;
}

// No hint has a meaning, so none is ever in use.
void t_event_handle_set_info(MPI_T_event_registration registration, MPI_Info info) {
  registration_of(registration);
  check_info(info);
}

void t_event_handle_get_info(MPI_T_event_registration registration, MPI_Info* info_used) {
  registration_of(registration);
  *info_used = give_handle(make_ref<Info>().get());
}

void t_event_callback_set_info(MPI_T_event_registration registration, MPI_T_cb_safety cb_safety,
                               MPI_Info info) {
  callback_of(registration, cb_safety);
  check_info(info);
}

void t_event_callback_get_info(MPI_T_event_registration registration, MPI_T_cb_safety cb_safety,
                               MPI_Info* info_used) {
  callback_of(registration, cb_safety);
  t_event_handle_get_info(registration, info_used);
}

void t_event_read(MPI_T_event_instance instance, int element_index, void* buffer) {
  const auto* const data = reinterpret_cast<const std::byte*>(&event_of(instance).data);
  const Element& element = at(transfer_elements(), element_index);
  std::memcpy(buffer, data + element.offset, element.size);
}

void t_event_copy(MPI_T_event_instance instance, void* buffer) {
  const Element& last = transfer_elements().back();
  std::memcpy(buffer, &event_of(instance).data, last.offset + last.size);
}

void t_event_get_timestamp(MPI_T_event_instance instance, MPI_Count* event_timestamp) {
  *event_timestamp = event_of(instance).time;
}

void t_event_get_source(MPI_T_event_instance instance, int* source_index) {
  event_of(instance);
  *source_index = 0;
}

}  // namespace tern::mpi
