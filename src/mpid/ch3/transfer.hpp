// Point-to-point transfers, as the layers above the device see them. Ranks are the context's,
// never MPI_PROC_NULL. A transfer keeps its context and datatype alive. The caller holds the
// context's channel.
#pragma once

#include <optional>

#include "datatype/datatype.hpp"

#include "mpid/ch3/left_send.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/protocol/cancel.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::ch3 {

enum class SendMode { standard, synchronous };

// The caller releases the request. Failures, truncation included, are recorded in its status.
Request& start_send(Context& context, const Buffer& buffer, int destination, int tag,
                    SendMode mode = SendMode::standard);
Request& start_receive(Context& context, const Buffer& buffer, int source, int tag);

// The same, on an incomplete request of a higher layer's, whose context they use.
void begin_send(Request& request, const Buffer& buffer, int destination, int tag, SendMode mode);
void begin_receive(Request& request, const Buffer& buffer, int source, int tag);

// For a receive whose message that rank's progress sends, and not its program. If that rank is a
// neighbour and stays silent, its helper thread is summoned.
void expect_reply(Request& receive, Vc& source) noexcept;

// Sends a small message at once, with no request, or does nothing and returns false.
bool try_send(Context& context, const Buffer& buffer, int destination, int tag) noexcept;

// The blocking forms. send throws on failure; receive reports it in the status.
void send(Context& context, const Buffer& buffer, int destination, int tag,
          SendMode mode = SendMode::standard);
Status receive(Context& context, const Buffer& buffer, int source, int tag);

// Describes the first message that a receive would match, without making progress. The status
// has an error if the source has died.
std::optional<Status> probe(Context& context, int source, int tag);
// Waits until there is one.
Status wait_for_message(Context& context, int source, int tag);
// Takes that message out of matching. The request stands for it, and is not yet a receive.
// Null if its sender has cancelled it since.
Request* take_probed(Context& context, const Status& probed);
void begin_probed_receive(Request& request, const Buffer& buffer);

}  // namespace tern::ch3
