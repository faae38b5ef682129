// Where the settings say that the report goes.
#pragma once

#include "pmi/client.hpp"
#include "stats/report/report.hpp"

namespace tern::stats {

// Tells the other hosts whether rank 0 will write the report. Once, before the launcher's exchange.
void announce_writer(pmi::Client& launcher);

class Outputs {
 public:
  // Fixes the paths, since the program may change its directory. Throws if a file could not be
  // written, and changes none.
  explicit Outputs(const pmi::JobFacts& job);

  // Warns of a file that cannot be written after all, and goes on to the others.
  void write(const Report& report) const;

 private:
  struct File {
    const char* variable;
    std::string path;
    void (*write)(const Report&, std::FILE*);
  };

  std::vector<File> files_;
};

}  // namespace tern::stats
