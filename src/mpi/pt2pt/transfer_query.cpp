// What carried one request's message, and how fast.
#include "api/pt2pt.hpp"
#include "mpi/pt2pt/requests.hpp"
#include "mpid/ch3/tracking.hpp"
#include "stats/names.hpp"

namespace tern::mpi {
namespace {

// While any sink is subscribed, requests keep their records.
class Bystander final : public ch3::TransferSink {
  void record(const ch3::Transfer& /*transfer*/) noexcept override {}
};
constinit Bystander bystander;

}  // namespace

void request_get_transfer(MPI_Request request, bool& flag, std::string& transport,
                          std::string& protocol, std::string& send_memory,
                          std::string& receive_memory, MPI_Count& bytes, double& seconds,
                          double& bytes_per_second) {
  if (!bystander.linked()) ch3::subscribe(bystander, ch3::TransferSink::Times::sampled);
  bytes = 0;
  seconds = bytes_per_second = 0;
  if (request == MPI_REQUEST_NULL) return;
  const ch3::Request& asked = request_of(request);
  flag = asked.done && asked.status.recorded;
  if (!flag) return;

  const ch3::Transfer& transfer = asked.transfer;
  const stats::Route route = stats::route_of(transfer);
  const stats::Total total{{1, transfer.bytes}, transfer.ended - transfer.started, {}};
  transport = route.carrier.label();
  protocol = route.protocol;
  send_memory = route.send_memory;
  receive_memory = route.receive_memory;
  bytes = static_cast<MPI_Count>(transfer.bytes);
  seconds = total.seconds();
  bytes_per_second = total.bytes_per_second();
}

}  // namespace tern::mpi
