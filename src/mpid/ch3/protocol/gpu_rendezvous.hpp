// A rendezvous on one host with a buffer on a GPU: one end exports its memory, and the other maps
// it and has its own GPU stream copy.
//
//   the sender copies:    kRts, kPush, kDataEnd
//   the receiver copies:  kRts, kCts that asks for an export, kPull, kFin
//
// The sender copies, since writes cross between GPUs faster than reads, unless only its own buffer
// is on a GPU. Of two processes that share a GPU, the lower copies both ways: the GPU takes 140 us
// to change from one to the other. An end that cannot do its part falls back on kCts and kData.
#pragma once

#include "mpid/ch3/protocol/gpu_payload.hpp"

namespace tern::ch3 {

// For a receive that has its VC. Makes its packet a kPush and says so, or else may have `cts` ask
// for an export.
bool answer_with_gpu(Request& receive, const Rts& rts, Cts& cts) noexcept;
// Exports what remains of a send, and makes its packet a kPull. False if it cannot.
bool offer_pull(Request& send, const Cts& cts) noexcept;

// Each starts to copy what remains, and sends the last packet once that is over. False if this
// process cannot.
bool start_push(Request& send, const gpu::Export& memory, std::uint32_t receive) noexcept;
bool start_pull(Request& receive, const Pull& pull, Fin fin) noexcept;

// Ends a receive whose sender has copied the data. False if no memory was exported to it.
bool end_pushed_receive(Request& receive) noexcept;

}  // namespace tern::ch3
