#include "pmi/ticket.hpp"

#include "pmi/message.hpp"
#include "util/bytes.hpp"
#include "util/parse.hpp"

namespace tern::pmi {

std::string Ticket::write() const {
  return fmt::format("{},{},{},{},{}", proxy, job, rank, descriptor, inode);
}

Ticket Ticket::read(std::string_view text) {
  const auto take_last = [&text] {
    const std::size_t comma = text.rfind(',');
    const std::optional<std::int64_t> number = parse_integer(text.substr(comma + 1));
    if (comma == std::string_view::npos || !number) {
      fail(MPI_ERR_OTHER, "{} is malformed; use the mpiexec that came with this library",
           kTicketVariable);
    }
    text = text.substr(0, comma);
    return *number;
  };
  Ticket ticket;
  ticket.inode = take_last();
  ticket.descriptor = static_cast<int>(take_last());
  ticket.rank = static_cast<int>(take_last());
  ticket.job = static_cast<int>(take_last());
  ticket.proxy = text;
  return ticket;
}

std::string Identity::write() const {
  ByteWriter writer;
  writer.put(*this);
  return to_hex(writer.bytes());
}

Identity Identity::read(std::string_view text) {
  return ByteReader(from_hex(text)).get<Identity>();
}

}  // namespace tern::pmi
