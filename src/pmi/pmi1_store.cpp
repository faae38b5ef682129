// PMI-1 as Hydra and Slurm speak it: one request at a time, each in one write.

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "pmi/connection.hpp"
#include "pmi/own_process.hpp"
#include "pmi/store.hpp"
#include "util/error.hpp"

namespace tern::pmi {
namespace {

// Slurm reads a request with one read of 1,024 bytes, whatever it claims to allow.
constexpr int kLongestPiece = 640;
constexpr char kMoreFollows = 'm';
constexpr char kLastPiece = 'z';
// How long an abort waits to be killed. Hydra would take an earlier exit for the job's end.
constexpr int kAbortWaitMilliseconds = 1000;

Descriptor inherited_socket() {
  const int number = number_variable("PMI_FD").value_or(-1);
  struct stat facts {};
  if (fstat(number, &facts) != 0 || !S_ISSOCK(facts.st_mode)) {
    fail(MPI_ERR_OTHER,
         "the launcher's socket (PMI_FD={}) is not open, so this rank cannot join its job. Have "
         "the wrapper keep that descriptor, or use Tern's mpiexec, which does not need it",
         variable("PMI_FD"));
  }
  fcntl(number, F_SETFD, FD_CLOEXEC);
  return Descriptor(number);
}

Descriptor dialled_socket() {
  const std::string address(variable("PMI_PORT"));
  const std::size_t colon = address.rfind(':');
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  getaddrinfo(address.substr(0, colon).c_str(), address.substr(colon + 1).c_str(), &hints, &found);
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    Descriptor caller(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (TEMP_FAILURE_RETRY(connect(caller.get(), found->ai_addr, found->ai_addrlen)) == 0) {
      return caller;
    }
  }
  fail(MPI_ERR_OTHER, "cannot reach the launcher at PMI_PORT={}", address);
}

class Pmi1Store final : public Store {
 public:
  Pmi1Store()
      : by_port_(variable("PMI_FD").empty()),
        launcher_(by_port_ ? dialled_socket() : inherited_socket()) {}

  void describe(JobFacts& facts) override {
    if (by_port_) {
      ask(Message("initack").add("pmiid", variable("PMI_ID")), "initack");
      facts.size = launcher_.receive().number("size");
      facts.rank = launcher_.receive().number("rank");
      launcher_.receive();  // whether to debug
    } else {
      facts.size = number_variable("PMI_SIZE").value_or(0);
      facts.rank = number_variable("PMI_RANK").value_or(-1);
    }
    if (facts.rank < 0 || facts.rank >= facts.size) {
      fail(MPI_ERR_OTHER, "the launcher gave no valid PMI_RANK and PMI_SIZE");
    }
    rank_ = facts.rank;
    ask(Message("init").add("pmi_version", 1).add("pmi_subversion", 1), "response_to_init");
    const int longest_value = ask(Message("get_maxes"), "maxes").number("vallen_max");
    piece_length_ = std::max(std::min(longest_value - 2, kLongestPiece), 1);
    name_ = ask(Message("get_my_kvsname"), "my_kvsname").raw("kvsname");
    facts.appnum = ask(Message("get_appnum"), "appnum").number("appnum");
    facts.universe_size = ask(Message("get_universe_size"), "universe_size").number("size");
    facts.ptracer = getppid();
  }

  void put(std::string_view key, std::string_view value) override {
    const std::string digits = to_hex(value);
    for (std::size_t at = 0; at == 0 || at < digits.size(); at += piece_length_) {
      const char mark = at + piece_length_ < digits.size() ? kMoreFollows : kLastPiece;
      ask(about("put", rank_, key, at).add_raw("value", mark + digits.substr(at, piece_length_)),
          "put_result");
    }
  }

  void fence() override { ask(Message("barrier_in"), "barrier_out"); }

  std::string get(int rank, std::string_view key) override {
    std::string digits;
    for (bool more = true; more;) {
      const Message reply = ask(about("get", rank, key, digits.size()), "get_result");
      const std::string_view piece = reply.raw("value");
      more = piece.starts_with(kMoreFollows);
      digits.append(piece, std::min<std::size_t>(piece.size(), 1));
    }
    return from_hex(digits);
  }

  void leave() override { ask(Message("finalize"), "finalize_ack"); }

  void abort(int status, const std::string& /*reason*/) override {
    launcher_.send(Message("abort").add("exitcode", status));
    pollfd closed{launcher_.socket(), POLLRDHUP, 0};
    poll(&closed, 1, kAbortWaitMilliseconds);
  }

 private:
  [[nodiscard]] Message about(std::string_view command, int rank, std::string_view key,
                              std::size_t offset) const {
    return Message(command)
        .add_raw("kvsname", name_)
        .add("key", fmt::format("tern-{}-{}-{}", rank, key, offset));
  }

  Message ask(const Message& request, std::string_view expected) {
    Message reply = launcher_.ask(request);
    if (reply.command() != expected || reply.find("rc").value_or("0") != "0") {
      fail(MPI_ERR_OTHER, "the launcher answered the PMI command '{}' with '{}'", request.command(),
           reply.line());
    }
    return reply;
  }

  bool by_port_;
  Connection launcher_;
  int rank_ = 0;
  std::size_t piece_length_ = 0;
  std::string name_;
};

}  // namespace

std::unique_ptr<Store> open_pmi1_store() { return std::make_unique<Pmi1Store>(); }

}  // namespace tern::pmi
