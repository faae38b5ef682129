// Files for the tests, and ways to see into them without MPI.
#pragma once

#include <string>
#include <vector>

#include "harness/cases.hpp"

namespace test {

using Ints = std::vector<int>;

constexpr int kCreate = MPI_MODE_CREATE | MPI_MODE_RDWR;

// A new directory that every rank knows, with a name for a file in it. Every call is collective.
class Folder {
 public:
  explicit Folder(const char* parent = nullptr);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  // Fails the test if anything but that file is left.
  ~Folder();

  // `hints` is a list of keys and values.
  [[nodiscard]] MPI_File open(int amode = kCreate,
                              const std::vector<const char*>& hints = {}) const;
  void fill(const Ints& values) const;
  [[nodiscard]] Ints ints() const;
  [[nodiscard]] std::string bytes() const;

  std::string directory;
  std::string path;
};

Ints counting(int length, int first = 0);
int count_of(const MPI_Status& status, MPI_Datatype type);
bool mentions(int code, const char* text);
MPI_Offset position_of(MPI_File file);
MPI_Offset shared_position(MPI_File file);
MPI_Offset size_of(MPI_File file);
// Fails the test unless the values are those from 0 up to that length, in any order.
void check_each_once(Ints values, int length);

// Commits a type, and uses it up in making another with that extent.
MPI_Datatype resized(MPI_Datatype type, MPI_Aint extent);
// Sets a view in which the ranks take turns with `run` elements, of `width` bytes in the file.
void take_turns(MPI_File file, int run, MPI_Datatype element = MPI_INT, int width = sizeof(int),
                const char* representation = "native");

}  // namespace test
