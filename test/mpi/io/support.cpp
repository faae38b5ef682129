#include "support.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace test {

Folder::Folder(const char* parent) {
  if (parent == nullptr) parent = std::getenv("TMPDIR");
  directory = std::string(parent != nullptr ? parent : "/tmp") + "/tern-io-XXXXXX";
  if (rank == 0) CHECK(mkdtemp(directory.data()) != nullptr);
  MPI_Bcast(directory.data(), static_cast<int>(directory.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  path = directory + "/nfs:12:00 data";
}

Folder::~Folder() {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 0) return;
  unlink(path.c_str());
  CHECK_EQ(rmdir(directory.c_str()), 0);
}

MPI_File Folder::open(int amode, const std::vector<const char*>& hints) const {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create(&info));
  for (std::size_t i = 0; i < hints.size(); i += 2) OK(MPI_Info_set(info, hints[i], hints[i + 1]));
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_WORLD, path.c_str(), amode, info, &file));
  OK(MPI_Info_free(&info));
  return file;
}

void Folder::fill(const Ints& values) const {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    unlink(path.c_str());  // ext4 flushes a file that was truncated when it is closed
    std::FILE* file = std::fopen(path.c_str(), "w");
    CHECK_EQ(std::fwrite(values.data(), sizeof(int), values.size(), file), values.size());
    CHECK_EQ(std::fclose(file), 0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

std::string Folder::bytes() const {
  MPI_Barrier(MPI_COMM_WORLD);
  std::FILE* file = std::fopen(path.c_str(), "r");
  CHECK_EQ(std::fseek(file, 0, SEEK_END), 0);
  std::string content(std::ftell(file), '\0');
  std::rewind(file);
  CHECK_EQ(std::fread(content.data(), 1, content.size(), file), content.size());
  CHECK_EQ(std::fclose(file), 0);
  MPI_Barrier(MPI_COMM_WORLD);
  return content;
}

Ints Folder::ints() const {
  const std::string content = bytes();
  Ints values(content.size() / sizeof(int));
  content.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(int));
  return values;
}

Ints counting(int length, int first) {
  Ints values(length);
  std::iota(values.begin(), values.end(), first);
  return values;
}

int count_of(const MPI_Status& status, MPI_Datatype type) {
  int count = 0;
  OK(MPI_Get_elements(&status, type, &count));
  return count;
}

bool mentions(int code, const char* text) {
  char message[MPI_MAX_ERROR_STRING];
  int length = 0;
  OK(MPI_Error_string(code, message, &length));
  return std::strstr(message, text) != nullptr;
}

MPI_Offset position_of(MPI_File file) {
  MPI_Offset position = -1;
  OK(MPI_File_get_position(file, &position));
  return position;
}

MPI_Offset shared_position(MPI_File file) {
  MPI_Offset position = -1;
  OK(MPI_File_get_position_shared(file, &position));
  return position;
}

MPI_Offset size_of(MPI_File file) {
  MPI_Offset bytes = -1;
  OK(MPI_File_get_size(file, &bytes));
  return bytes;
}

void check_each_once(Ints values, int length) {
  std::sort(values.begin(), values.end());
  CHECK(values == counting(length));
}

MPI_Datatype resized(MPI_Datatype type, MPI_Aint extent) {
  MPI_Datatype result = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_resized(type, 0, extent, &result));
  OK(MPI_Type_commit(&result));
  OK(MPI_Type_free(&type));
  return result;
}

void take_turns(MPI_File file, int run, MPI_Datatype element, int width,
                const char* representation) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_contiguous(run, element, &type));
  const MPI_Aint turn = MPI_Aint{run} * width;
  type = resized(type, turn * size);
  OK(MPI_File_set_view(file, turn * rank, element, type, representation, MPI_INFO_NULL));
  OK(MPI_Type_free(&type));
}

}  // namespace test
