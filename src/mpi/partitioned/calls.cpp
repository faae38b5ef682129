// The calls of partitioned communication.
#include <numeric>

#include "api/partitioned.hpp"
#include "mpi/errors/raise.hpp"
#include "mpi/partitioned/operation.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern::mpi {
namespace {

template <class Side>
ch3::Request* make_request(Comm& comm, Partitioning own) {
  if (own.partitions < 1) {
    fail(MPI_ERR_ARG, "partitions is {}; it must be at least 1, though count may be 0",
         own.partitions);
  }
  if (own.base == MPI_IN_PLACE ||
      (own.base == nullptr && own.type->is_predefined() && own.count > 0)) {
    fail(MPI_ERR_BUFFER, "buf is null or MPI_IN_PLACE; pass the address of the first partition");
  }
  return &ch3::Request::make(&comm, std::make_unique<Side>(comm, std::move(own)));
}

// Runs `work` on the request's operation, with errors going to its communicator's handler.
template <class Side, class Work>
void with_operation(MPI_Request handle, const char* maker, const Work& work) {
  ch3::Request* request = ch3::Request::find(handle);
  try {
    Side* side = request != nullptr ? dynamic_cast<Side*>(request->operation.get()) : nullptr;
    if (side == nullptr) fail(MPI_ERR_REQUEST, "the request must be one made by {}", maker);
    work(*side, *request);
  } catch (const Error& error) {
    const ch3::Locked locked;  // for the reference to the communicator
    fail_on(request != nullptr ? static_cast<Comm*>(request->context) : nullptr, error.code(),
            error.what());
  }
}

template <class Work>
void with_started_send(MPI_Request handle, const Work& work) {
  with_operation<PartitionedSend>(
      handle, "MPI_Psend_init", [&](PartitionedSend& send, const ch3::Request& request) {
        if (!request.active) fail(MPI_ERR_REQUEST, "the request is inactive; call MPI_Start first");
        work(send);
      });
}

}  // namespace

void psend_init(const void* buf, int partitions, MPI_Count count, Datatype& datatype, int dest,
                int tag, Comm& comm, const Info* /*info*/, ch3::Request*& request) {
  request = make_request<PartitionedSend>(comm, {buf, partitions, count, &datatype, dest, tag});
}

void precv_init(void* buf, int partitions, MPI_Count count, Datatype& datatype, int source, int tag,
                Comm& comm, const Info* /*info*/, ch3::Request*& request) {
  if (source == MPI_ANY_SOURCE) {
    fail(MPI_ERR_RANK, "source is MPI_ANY_SOURCE, but a partitioned receive must name a rank");
  }
  request =
      make_request<PartitionedReceive>(comm, {buf, partitions, count, &datatype, source, tag});
}

void pready(int partition, MPI_Request request) { pready_list(1, &partition, request); }

void pready_range(int partition_low, int partition_high, MPI_Request request) {
  with_started_send(request, [&](PartitionedSend& send) {
    send.check_partition(partition_low);
    send.check_partition(partition_high);
    if (partition_low > partition_high) {
      fail(MPI_ERR_ARG, "partition_low, {}, is above partition_high, {}", partition_low,
           partition_high);
    }
    std::vector<int> partitions(partition_high - partition_low + 1);
    std::iota(partitions.begin(), partitions.end(), partition_low);
    send.mark_ready(partitions);
  });
}

void pready_list(int length, const int* partitions, MPI_Request request) {
  with_started_send(request,
                    [&](PartitionedSend& send) { send.mark_ready(std::span(partitions, length)); });
}

void parrived(MPI_Request request, int partition, bool& flag) {
  flag = true;
  if (request == MPI_REQUEST_NULL) return;
  const auto arrived = [&] {
    with_operation<PartitionedReceive>(request, "MPI_Precv_init",
                                       [&](PartitionedReceive& receive, const ch3::Request& state) {
                                         receive.check_partition(partition);
                                         flag = !state.active || receive.arrived(partition, state);
                                       });
    return flag;
  };
  ch3::holds_after_progress(
      arrived, [&](ch3::Explanation& why) { why.awaits(*ch3::Request::find(request)); });
}

}  // namespace tern::mpi
