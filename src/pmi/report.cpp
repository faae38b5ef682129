#include "pmi/report.hpp"

#include "util/bytes.hpp"

namespace tern::pmi {
namespace {

template <class T, class Wanted>
concept Is = std::is_same_v<std::remove_const_t<T>, Wanted>;

// Each lists a record's fields once, for writing and for reading.
void fields(auto& visit, Is<Item> auto& it) {
  visit(it.kind, it.moving, it.what, it.comm, it.rank, it.distance, it.peer, it.tag, it.count,
        it.bytes, it.serial, it.position, it.members);
}

void fields(auto& visit, Is<NearMiss> auto& it) { visit(it.wanted, it.found); }

void fields(auto& visit, Is<ThreadAccount> auto& it) {
  visit(it.state, it.call, it.site, it.waited, it.any_will_do, it.needs, it.more_needs,
        it.near_misses);
}

void fields(auto& visit, Is<Answer> auto& it) {
  visit(it.question, it.thread, it.threads, it.threaded, it.queued, it.more_queued, it.positions);
}

struct Writer {
  void operator()(const auto&... values) { (put(values), ...); }

  void put(const std::string& text) { bytes.put_text(text); }
  template <class T>
  void put(const std::vector<T>& values) {
    bytes.put(values.size());
    for (const T& value : values) put(value);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.put(value);
    } else {
      fields(*this, value);
    }
  }

  ByteWriter bytes;
};

struct Reader {
  void operator()(auto&... values) { (get(values), ...); }

  void get(std::string& text) { text = bytes.get_text(); }
  template <class T>
  void get(std::vector<T>& values) {
    for (auto count = bytes.get<std::size_t>(); count != 0; --count) get(values.emplace_back());
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      value = bytes.get<T>();
    } else {
      fields(*this, value);
    }
  }

  ByteReader bytes;
};

}  // namespace

std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.size() == text.size() + 2 ? std::string(text) : quoted;
}

std::string Answer::write() const {
  Writer writer;
  writer(*this);
  return writer.bytes.bytes();
}

Answer Answer::read(std::string_view bytes) {
  Answer answer;
  Reader{ByteReader(bytes)}(answer);
  return answer;
}

}  // namespace tern::pmi
