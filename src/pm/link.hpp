// The messages between mpiexec and a proxy. They travel on the proxy's standard input and output,
// so nothing of a job appears on a command line, and no port is opened.
//
// To the proxy:
//   launch   job welcome app... ranks ...   start this host's part of a job
//   count    domain                         how many of these have an allowed CPU?
//   reply    job rank line                  a PMI answer
//   input    data                           for standard input; empty at its end
//   credit   job rank stream bytes          that much output has been dealt with
//   signal   number [job]
//   ask      number                         have the ranks say what they are doing
//   reported id                             that job's ledgers are not needed
//   locate                                  how can your kernel be reached?
//   ping                                    nothing, but a host that has rebooted drops the link
//   finish   patience                       kill the ranks, wait for what they left, and exit
// From the proxy:
//   hello    version
//   alive
//   count    domain value
//   failed   job status cause               some ranks could not be started
//   joined   job rank                       it has called init
//   started  job rank                       a spawned one has come through init's own part
//   request  job rank line                  a PMI command that needs the whole job's state
//   exited   job rank status active         exactly once for each rank, started or not
//   vanished job rank                       its MPI program has gone but its wrapper has not
//   standing job rank standing process      what the proxy can tell of a rank that it has asked
//   answer   job rank line                  what the rank says (pmi/report.hpp)
//   output   job rank stream data           empty at the stream's end
//   credit   bytes                          that much input has been written
//   location kernel port address...
//   reported id                             a rank has written its job's statistics
//   spoiled                                 a rank could not
//   ledger   data [time]                    part of a rank's statistics; the last has the time
//   cut      names                          these were left running, had work, and are killed
//   notice   text
//   fatal    cause                          the proxy is giving up
#pragma once

#include <cstddef>

#include "util/clock.hpp"

namespace tern::pm {

constexpr const char* kProxyFlag = "--tern-proxy";

// A stream's sender stops when this many bytes have not been credited. mpiexec can therefore
// always read its links, and hears of a failure however slow the reader of its output is.
constexpr std::size_t kStreamWindow = 256 << 10;
constexpr std::size_t kStreamChunk = 64 << 10;

constexpr Nanoseconds kHeartbeatPeriod = 500 * kMillisecond;

}  // namespace tern::pm
