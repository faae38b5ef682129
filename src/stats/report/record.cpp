#include "stats/report/record.hpp"

#include <algorithm>

#include "util/bytes.hpp"

namespace tern::stats {
namespace {

// The fields of each compound type, in their order on the wire. `Self` may be const.
template <class Self, class Visit>
void for_fields(Self& self, const Visit& visit) {
  using Type = std::remove_const_t<Self>;
  if constexpr (std::is_same_v<Type, Record>) {
    visit(self.rank, self.host, self.wall_offset, self.started, self.ended, self.peaks, self.flows,
          self.shares, self.communicators, self.events, self.dropped_events);
  } else if constexpr (std::is_same_v<Type, Flow>) {
    auto& route = self.route;
    visit(route.operation, route.carrier.transport, route.carrier.provider, route.protocol,
          route.send_memory, route.receive_memory, self.direction, self.total.volume,
          self.total.time, self.total.sizes);
  } else {
    visit(self.first, self.second);
  }
}

template <class T>
concept Plain = std::has_unique_object_representations_v<T>;
template <class T>
concept Container = requires(T items) {
  items.clear();
};

template <class T>
void put(ByteWriter& out, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    out.put_text(value);
  } else if constexpr (Container<T>) {
    out.put(std::uint64_t{value.size()});
    for (const auto& item : value) put(out, item);
  } else if constexpr (Plain<T>) {
    out.put(value);
  } else {
    for_fields(value, [&](const auto&... fields) { (put(out, fields), ...); });
  }
}

template <class T>
void get(ByteReader& in, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = in.get_text();
  } else if constexpr (std::is_same_v<T, std::map<int, Volume>>) {
    for (auto count = in.get<std::uint64_t>(); count > 0; --count) get(in, value[in.get<int>()]);
  } else if constexpr (Container<T>) {
    for (auto count = in.get<std::uint64_t>(); count > 0; --count) get(in, value.emplace_back());
  } else if constexpr (Plain<T>) {
    value = in.get<T>();
  } else {
    for_fields(value, [&](auto&... fields) { (get(in, fields), ...); });
  }
}

}  // namespace

Total& Total::operator+=(const Total& other) {
  volume += other.volume;
  time += other.time;
  for (const auto& [width, part] : other.sizes) sizes[width] += part;
  return *this;
}

void raise_to(QueuePeaks& peaks, const QueuePeaks& others) noexcept {
  for (std::size_t i = 0; i < peaks.size(); ++i) peaks[i] = std::max(peaks[i], others[i]);
}

std::string Record::write() const {
  ByteWriter out;
  put(out, *this);
  return out.bytes();
}

Record Record::read(std::string_view bytes) {
  ByteReader in(bytes);
  Record record;
  get(in, record);
  return record;
}

}  // namespace tern::stats
