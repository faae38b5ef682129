// Fortran's strings, which have a length and are padded with blanks, as C's.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

namespace tern::fortran {

// Those that do not count.
enum class Blanks : bool { trailing, outer };

class Text {
 public:
  Text(const char* text, std::size_t length, Blanks blanks);
  ~Text();
  char* get() { return text_.data(); }

 private:
  std::string text_;
};

// Room for C to write a string in. The destructor hands it to Fortran, if one was written.
class TextOutput {
 public:
  // C may write `c_room` bytes, or what room() gives.
  TextOutput(char* text, std::size_t length, std::size_t c_room);
  ~TextOutput();
  char* get() { return room_.data(); }

  // Cuts the length that C reported to that of the Fortran variable.
  void limit(int* length) const;
  // For a length that leaves out the terminator in C too.
  [[nodiscard]] int room(int length) const;
  // For a length that counts it in C, both going in and coming out.
  int* room(int* length);

 private:
  char* text_;
  std::size_t length_;
  std::string room_;
  int* fortran_length_ = nullptr;
  int c_length_ = 0;
  int c_length_given_ = 0;
};

// An array of strings of a spawn call, which has `count` programs. It is read only at the root,
// since elsewhere it may lack the blank string that ends it.
class Words {
 public:
  Words(const char* words, std::size_t length, int count, int root, MPI_Comm comm);
  ~Words();

  char** commands();
  char** arguments();
  char*** argument_lists();

 private:
  char* word(std::size_t index);

  const char* words_;
  std::size_t length_;
  int count_;
  std::deque<Text> texts_;
  std::vector<std::vector<char*>> lists_;
  std::vector<char**> starts_;
};

}  // namespace tern::fortran
