// The life of the traffic statistics: one report for each job.
//
// Ranks may differ in their settings, so none waits for another's record without having learnt
// that it keeps one. The first rank that does collects the others', and its settings say where the
// report goes. If the job ends before that, Tern's mpiexec reports from the ranks' ledgers.
#pragma once

#include "comm/comm.hpp"

namespace tern::stats {

// Each time that the device is about to be started.
void prepare();

// Each time that the device has been started. Throws if the report could not be written.
void start();

// Brings up to date what mpiexec would report if the job ended now.
void refresh() noexcept;

// MPI_Finalize's barrier, on every rank. The report is made here, unless some rank still has a
// session.
void conclude(Comm& world, bool sessions_remain);

// After the device has been drained. Another session may follow, so a report that is still to be
// made waits for the process's exit.
void note_last_session_ended();

}  // namespace tern::stats
