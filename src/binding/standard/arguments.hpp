// Temporaries that stand in for a pointer argument of the standard ABI during the native call.
//
// Each converts to the native pointer, which is null if the user's was, and as it is destroyed
// stores what the call wrote and nothing else. So it never reads the user's outputs.
#pragma once

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>

#include "binding/standard/values.hpp"

namespace tern::standard {

// A value that no call stores.
template <class Native>
Native unwritten() noexcept {
  if constexpr (std::is_pointer_v<Native>)
    return as_pointer<Native>(INTPTR_MIN);
  else if constexpr (std::is_enum_v<Native>)
    return static_cast<Native>(0);
  else
    return INT_MIN;
}

template <class T, bool kIsInput = false>
class Out {
 public:
  explicit Out(typename T::Standard* user) noexcept
      : user_(user),
        before_(kIsInput && user != nullptr ? T::native(*user) : unwritten<Native>()),
        value_(before_) {}
  Out(const Out&) = delete;
  Out& operator=(const Out&) = delete;
  ~Out() {
    // An enumeration has no spare value.
    if (value_ != before_ || (std::is_enum_v<Native> && user_ != nullptr)) {
      *user_ = T::standard(value_);
    }
  }

  operator typename T::Native *() noexcept { return user_ == nullptr ? nullptr : &value_; }

 private:
  using Native = typename T::Native;

  typename T::Standard* user_;
  Native before_;
  Native value_;
};

template <class T>
using InOut = Out<T, true>;

// Room for the native form of an array: none if the array is null or its length negative.
template <class Native>
class Room {
 public:
  Room(const void* array, MPI_Count length)
      : length_(array == nullptr ? 0 : std::max<MPI_Count>(length, 0)),
        elements_(array == nullptr ? nullptr : near_.data()) {
    if (length_ <= near_.size()) return;
    far_ = std::make_unique_for_overwrite<Native[]>(length_);
    elements_ = far_.get();
  }
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;

  [[nodiscard]] std::size_t size() const noexcept { return length_; }
  [[nodiscard]] Native* data() const noexcept { return elements_; }
  Native& operator[](std::size_t index) const noexcept { return elements_[index]; }

 private:
  std::array<Native, 128> near_;
  std::unique_ptr<Native[]> far_;
  std::size_t length_;
  Native* elements_;
};

enum class Way : std::uint8_t { in, out, inout };

template <class T, Way kWay>
class Array {
 public:
  using User =
      std::conditional_t<kWay == Way::in, const typename T::Standard, typename T::Standard>;

  Array(User* user, MPI_Count length) : user_(user), room_(user, length) {
    for (std::size_t i = 0; i < room_.size(); ++i) room_[i] = before(i);
  }
  ~Array() {
    if constexpr (kWay != Way::in) {
      for (std::size_t i = 0; i < room_.size(); ++i) {
        if (room_[i] != before(i)) user_[i] = T::standard(room_[i]);
      }
    }
  }

  operator int*() const noexcept { return room_.data(); }

 private:
  [[nodiscard]] int before(std::size_t index) const noexcept {
    return kWay == Way::out ? unwritten<int>() : T::native(user_[index]);
  }

  User* user_;
  Room<int> room_;
};

template <class T>
using InArray = Array<T, Way::in>;
template <class T>
using OutArray = Array<T, Way::out>;
template <class T>
using InOutArray = Array<T, Way::inout>;

// The standard ABI's status. Its first two private integers are the native status's.
struct Status {
  int source;
  int tag;
  int error;
  int count_lo;
  int count_hi_and_cancelled;
  std::array<int, 3> spare;
};
static_assert(sizeof(Status) == kFStatusSize * sizeof(int));

inline constexpr MPI_Status kUnwrittenStatus{0, INT_MIN, INT_MIN, 0, INT_MIN};

// `native` began as kUnwrittenStatus. A call writes the source and the tag together.
inline void store_status(const MPI_Status& native, Status& user) noexcept {
  if (native.MPI_SOURCE != INT_MIN) {
    user.source = Ranks::standard(native.MPI_SOURCE);
    user.tag = Tags::standard(native.MPI_TAG);
  }
  if (native.count_hi_and_cancelled != INT_MIN) {
    user.count_lo = native.count_lo;
    user.count_hi_and_cancelled = native.count_hi_and_cancelled;
  }
  if (native.MPI_ERROR != INT_MIN) user.error = Codes::standard(native.MPI_ERROR);
}

class OutStatus {
 public:
  explicit OutStatus(Status* user) noexcept : user_(user) {
    if (user_ != nullptr) native_ = kUnwrittenStatus;
  }
  OutStatus(const OutStatus&) = delete;
  OutStatus& operator=(const OutStatus&) = delete;
  ~OutStatus() {
    if (user_ != nullptr) store_status(native_, *user_);
  }

  operator MPI_Status*() noexcept { return user_ == nullptr ? MPI_STATUS_IGNORE : &native_; }

 private:
  Status* user_;
  MPI_Status native_;
};

class StatusArray {
 public:
  StatusArray(Status* user, int length);
  ~StatusArray();

  operator MPI_Status*() const noexcept {
    return user_ == nullptr ? MPI_STATUSES_IGNORE : room_.data();
  }

 private:
  Status* user_;
  Room<MPI_Status> room_;
};

// Only the layout changes: the calls that take a status in either ignore its source, tag and
// error, which may never have been set, or merely copy them.
class InStatus {
 public:
  explicit InStatus(const Status* user) noexcept;

  operator MPI_Status*() noexcept { return native_ ? &*native_ : MPI_STATUS_IGNORE; }

 protected:
  std::optional<MPI_Status> native_;
};

class InOutStatus : public InStatus {
 public:
  explicit InOutStatus(Status* user) noexcept : InStatus(user), user_(user) {}
  InOutStatus(const InOutStatus&) = delete;
  InOutStatus& operator=(const InOutStatus&) = delete;
  ~InOutStatus();

 private:
  Status* user_;
};

// What gives a length to arrays that have none among the arguments. Each gives 0 or false for a
// communicator that the native call will refuse.
int peer_count(Handle comm, const void* buffer) noexcept;  // 0 if the buffer is MPI_IN_PLACE
int source_count(Handle comm) noexcept;
int destination_count(Handle comm) noexcept;
bool is_root(int root, Handle comm) noexcept;

// For a catch block: reports an error of the translation itself, and gives the call's code.
[[gnu::cold, gnu::noinline]] int failed(const char* call, const std::exception& error);

}  // namespace tern::standard
