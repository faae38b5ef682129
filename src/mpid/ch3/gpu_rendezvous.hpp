// A rendezvous on one host with a buffer on a GPU: one end exports its memory, and the other maps
// it and has its own GPU stream copy.
//
//   the sender copies:    kAnnounce, kPush, kFinished
//   the receiver copies:  kAnnounce, kClear that asks for an export, kPull, kTaken
//
// The sender copies, since writes cross between GPUs faster than reads, unless only its own buffer
// is on a GPU. Of two processes that share a GPU, the lower copies both ways: the GPU takes 140 us
// to change from one to the other. An end that cannot do its part falls back on kClear and kData.
#pragma once

#include "gpu/ipc.hpp"
#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

// The payload of kPush and kPull.
struct Exposure {
  Terms terms;
  gpu::Export memory;
};
static_assert(sizeof(Exposure) == 120);

// Fills in the terms of a send from a GPU, and begins its payload.
void prepare_gpu_send(Request& send, bool eager);

// Chooses the answer to an offer, kPush or kClear, and whether `reply` asks for an export.
Packet answer_with_gpu(Request& receive, const Vc& sender, const Terms& offer,
                       Terms& reply) noexcept;

// Exports what remains of a send. False if it cannot be.
bool export_send(Request& send, const Terms& reply) noexcept;
// Sends the request's kPush or kPull, unless there is no room.
bool emit_exposure(Vc& peer, const Request& request) noexcept;

// Starts to copy what remains of a send to the peer's memory, or of a receive from it, and sends
// `last` once that is over. False if this process cannot.
bool start_gpu_copy(Request& request, const gpu::Export& memory, const Header& last) noexcept;

// Ends a receive whose sender has copied the data. False if no memory was exported to it.
bool end_pushed_receive(Request& receive) noexcept;

}  // namespace tern::ch3
