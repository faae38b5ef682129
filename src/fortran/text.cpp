#include "fortran/text.hpp"

#include <algorithm>
#include <climits>
#include <string_view>

#include "fortran/sentinels.hpp"

namespace tern::fortran {

Text::Text(const char* text, std::size_t length, Blanks blanks) {
  std::string_view view(text, length);
  view = view.substr(0, view.find_last_not_of(' ') + 1);
  if (blanks == Blanks::outer && !view.empty()) view.remove_prefix(view.find_first_not_of(' '));
  text_ = view;
}

Text::~Text() = default;

// The room holds no terminator until C has written one.
TextOutput::TextOutput(char* text, std::size_t length, std::size_t c_room)
    : text_(text), length_(length), room_(c_room > 0 ? c_room : length + 1, ' ') {}

TextOutput::~TextOutput() {
  const std::size_t end = room_.find('\0');
  const bool written = end != std::string::npos;
  if (written) {
    const std::size_t kept = room_.copy(text_, std::min(end, length_));
    std::fill(text_ + kept, text_ + length_, ' ');
  }
  if (fortran_length_ != nullptr && (written || c_length_ != c_length_given_)) {
    *fortran_length_ = c_length_ - 1;
  }
}

void TextOutput::limit(int* length) const { *length = room(*length); }

int TextOutput::room(int length) const {
  return std::min(length, static_cast<int>(std::min<std::size_t>(length_, INT_MAX - 1)));
}

int* TextOutput::room(int* length) {
  fortran_length_ = length;
  c_length_ = c_length_given_ = *length > 0 ? room(*length) + 1 : *length;
  return &c_length_;
}

Words::Words(const char* words, std::size_t length, int count, int root, MPI_Comm comm)
    : words_(words_at(words)), length_(length), count_(count) {
  int rank = MPI_UNDEFINED;
  if (comm != MPI_COMM_NULL) PMPI_Comm_rank(comm, &rank);
  if (rank != root || count <= 0) words_ = nullptr;
}

Words::~Words() = default;

char* Words::word(std::size_t index) {
  return texts_.emplace_back(words_ + index * length_, length_, Blanks::outer).get();
}

char** Words::commands() {
  if (words_ == nullptr) return nullptr;
  std::vector<char*>& list = lists_.emplace_back();
  for (int program = 0; program < count_; ++program) list.push_back(word(program));
  return list.data();
}

char** Words::arguments() { return words_ == nullptr ? MPI_ARGV_NULL : *argument_lists(); }

// The array is ARGV(COUNT,*), so one program's words lie `count_` apart.
char*** Words::argument_lists() {
  if (words_ == nullptr) return MPI_ARGVS_NULL;
  lists_.resize(count_);
  for (std::vector<char*>& list : lists_) {
    std::size_t index = starts_.size();
    for (char* next = word(index); *next != '\0'; next = word(index += count_)) {
      list.push_back(next);
    }
    list.push_back(nullptr);
    starts_.push_back(list.data());
  }
  return starts_.data();
}

}  // namespace tern::fortran
