// The life of the channel device. It starts with the first session and stays until exit, since
// another session may follow the last.
#pragma once

namespace tern::ch3 {

// Joins the job, at the first call. Waits for no other rank under Tern's launcher.
void start_device();

// Whether several threads may call at once.
void set_threaded(bool threaded) noexcept;

// For the end of the last session: returns once nothing that was sent can be lost by exiting.
// With `for_good`, the netmods are closed too.
void drain_device(bool for_good);

}  // namespace tern::ch3
