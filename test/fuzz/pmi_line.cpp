// PMI lines and the values that they carry. Any bytes must also survive being sent as a value.
// Sources: pmi/message.cpp pmi/process_mapping.cpp pmi/ticket.cpp util/controls.cpp util/error.cpp
// Sources: util/parse.cpp

#include <cstdint>
#include <cstdlib>

#include "pmi/message.hpp"
#include "pmi/process_mapping.hpp"
#include "pmi/ticket.hpp"
#include "util/error.hpp"

namespace {

using namespace tern::pmi;

template <class Reader>
void attempt(Reader read) {
  try {
    read();
  } catch (const tern::Error& error) {
    if (error.code() != MPI_ERR_OTHER) std::abort();
  }
}

void read_fields(const Message& message) {
  attempt([&] { return message.texts("value"); });
  attempt([&] { return message.number("rank"); });
  attempt([&] { return Identity::read(message.raw("identity")); });
  attempt([&] { return Ticket::read(message.raw("ticket")); });
  attempt([&] {
    constexpr int kRanks = 12;
    const std::vector<int> hosts = read_process_mapping(message.raw("mapping"), kRanks);
    if (read_process_mapping(write_process_mapping(hosts), kRanks) != hosts) std::abort();
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  LineBuffer lines;
  for (const std::string_view part : {bytes.substr(0, size / 2), bytes.substr(size / 2)}) {
    lines.append(part);
    while (const auto line = lines.next()) attempt([&] { read_fields(Message::parse(*line)); });
  }

  const std::string sent = Message("put").add("value", bytes).line();
  if (sent.find('\n') != std::string::npos || Message::parse(sent).text("value") != bytes) {
    std::abort();
  }
  return 0;
}
