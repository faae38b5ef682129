// The windows and files of the C++ interface. objects.hpp says what may not change.
#pragma once

#include "cxx/communicators.hpp"

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the ABI dictates these.
// Where an access goes. Each is given the parameter, or the argument, for an explicit offset.
#define TERN_HERE(offset)
#define TERN_AT(offset) offset,

#define TERN_ACCESS(name, c_name, Data, where)                                   \
  TERN_WITH_STATUS(name, (where(Offset offset) Data data, int count, Type type), \
                   (MPI_File_##c_name, handle_, where(offset) data, count, type), )
#define TERN_START(name, c_name, Data, where)                                     \
  virtual Request name(where(Offset offset) Data data, int count, Type type) {    \
    return get<int>(MPI_File_##c_name, handle_, where(offset) data, count, type); \
  }
#define TERN_BEGIN(name, c_name, Data, where)                               \
  virtual void name(where(Offset offset) Data data, int count, Type type) { \
    call(MPI_File_##c_name, handle_, where(offset) data, count, type);      \
  }
#define TERN_END(name, c_name, Data) \
  TERN_WITH_STATUS(name, (Data data), (MPI_File_##c_name, handle_, data), )

namespace MPI {

class Win {
  TERN_HANDLE_CLASS(Win, MPI_Win, check_win(handle_, code))

  using Copy = int(const Win&, int, void*, void*, void*, bool&);
  using Delete = int(Win&, int, void*, void*);
  static int Create_keyval(Copy* copy, Delete* erase, void* state);
  static Errhandler Create_errhandler(void (*function)(Win&, int*, ...));

  virtual Group Get_group() const { return get<int>(MPI_Win_get_group, handle_); }
  virtual void Fence(int assertions) const { call(MPI_Win_fence, assertions, handle_); }
  virtual void Start(const Group& group, int assertions) const {
    call(MPI_Win_start, group, assertions, handle_);
  }
  virtual void Free() { call(MPI_Win_free, &handle_); }
  virtual void Put(const void* data, int count, Type type, int rank, Aint start, int target_count,
                   Type target_type) const {
    call(MPI_Put, data, count, type, rank, start, target_count, target_type, handle_);
  }
  virtual void Wait() const { call(MPI_Win_wait, handle_); }
  virtual bool Test() const { return get<int>(MPI_Win_test, handle_) != 0; }
  virtual void Get(void* data, int count, Type type, int rank, Aint start, int target_count,
                   Type target_type) const {
    call(MPI_Get, data, count, type, rank, start, target_count, target_type, handle_);
  }
  virtual bool Get_attr(int key, void* value) const {
    return get<int>(MPI_Win_get_attr, handle_, key, value) != 0;
  }
  virtual void Set_attr(int key, const void* value) {
    call(MPI_Win_set_attr, handle_, key, const_cast<void*>(value));
  }
  virtual void Complete() const { call(MPI_Win_complete, handle_); }
  virtual void Set_errhandler(const Errhandler& handler) {
    call(MPI_Win_set_errhandler, handle_, handler);
  }
  virtual void Set_name(const char* name) { call(MPI_Win_set_name, handle_, name); }
  virtual void Accumulate(const void* data, int count, Type type, int rank, Aint start,
                          int target_count, Type target_type, const Op& op) const {
    call(MPI_Accumulate, data, count, type, rank, start, target_count, target_type, op, handle_);
  }
  virtual void Post(const Group& group, int assertions) const {
    call(MPI_Win_post, group, assertions, handle_);
  }
  virtual void Unlock(int rank) const { call(MPI_Win_unlock, rank, handle_); }
  virtual void Delete_attr(int key) { call(MPI_Win_delete_attr, handle_, key); }
  virtual void Lock(int kind, int rank, int assertions) const {
    call(MPI_Win_lock, kind, rank, assertions, handle_);
  }
  virtual Errhandler Get_errhandler() const { return get<int>(MPI_Win_get_errhandler, handle_); }
  virtual void Get_name(char* name, int& length) const {
    call(MPI_Win_get_name, handle_, name, &length);
  }
  virtual void Call_errhandler(int code) const;
};

class File {
  TERN_HANDLE_CLASS(File, MPI_File, check_file(handle_, code))

  static Errhandler Create_errhandler(void (*function)(File&, int*, ...));

  virtual Aint Get_type_extent(Type type) const {
    return get<Aint>(MPI_File_get_type_extent, handle_, type);
  }
  TERN_END(Read_ordered_end, read_ordered_end, void*)
  virtual void Seek_shared(Offset offset, int whence) {
    call(MPI_File_seek_shared, handle_, offset, whence);
  }
  TERN_ACCESS(Read_ordered, read_ordered, void*, TERN_HERE)
  TERN_START(Iread_shared, iread_shared, void*, TERN_HERE)
  virtual Info Get_info() const { return get<int>(MPI_File_get_info, handle_); }
  TERN_BEGIN(Write_ordered_begin, write_ordered_begin, const void*, TERN_HERE)
  virtual void Set_info(const Info& info) { call(MPI_File_set_info, handle_, info); }
  TERN_ACCESS(Write_ordered, write_ordered, const void*, TERN_HERE)
  virtual void Sync() { call(MPI_File_sync, handle_); }
  TERN_ACCESS(Read, read, void*, TERN_HERE)
  TERN_ACCESS(Write_all, write_all, const void*, TERN_HERE)
  virtual Offset Get_size() const { return get<Offset>(MPI_File_get_size, handle_); }
  TERN_END(Write_all_end, write_all_end, const void*)
  TERN_BEGIN(Read_ordered_begin, read_ordered_begin, void*, TERN_HERE)
  TERN_START(Iread_at, iread_at, void*, TERN_AT)
  TERN_END(Write_at_all_end, write_at_all_end, const void*)
  virtual Offset Get_position_shared() const {
    return get<Offset>(MPI_File_get_position_shared, handle_);
  }
  TERN_ACCESS(Write_shared, write_shared, const void*, TERN_HERE)
  TERN_START(Iwrite_at, iwrite_at, const void*, TERN_AT)
  virtual void Get_view(Offset& start, Datatype& etype, Datatype& filetype,
                        char* representation) const {
    MPI_Datatype types[2] = {etype, filetype};
    call(MPI_File_get_view, handle_, &start, &types[0], &types[1], representation);
    etype = types[0];
    filetype = types[1];
  }
  TERN_BEGIN(Write_all_begin, write_all_begin, const void*, TERN_HERE)
  TERN_END(Read_all_end, read_all_end, void*)
  virtual Offset Get_byte_offset(Offset offset) const {
    return get<Offset>(MPI_File_get_byte_offset, handle_, offset);
  }
  TERN_START(Iread, iread, void*, TERN_HERE)
  TERN_END(Read_at_all_end, read_at_all_end, void*)
  TERN_ACCESS(Write_at, write_at, const void*, TERN_AT)
  TERN_BEGIN(Write_at_all_begin, write_at_all_begin, const void*, TERN_AT)
  virtual Errhandler Get_errhandler() const { return get<int>(MPI_File_get_errhandler, handle_); }
  virtual int Get_amode() const { return get<int>(MPI_File_get_amode, handle_); }
  virtual void Set_atomicity(bool flag) { call(MPI_File_set_atomicity, handle_, flag); }
  virtual Group Get_group() const { return get<int>(MPI_File_get_group, handle_); }
  virtual Offset Get_position() const { return get<Offset>(MPI_File_get_position, handle_); }
  virtual void Seek(Offset offset, int whence) { call(MPI_File_seek, handle_, offset, whence); }
  TERN_BEGIN(Read_all_begin, read_all_begin, void*, TERN_HERE)
  TERN_BEGIN(Read_at_all_begin, read_at_all_begin, void*, TERN_AT)
  TERN_ACCESS(Read_all, read_all, void*, TERN_HERE)
  virtual void Preallocate(Offset size) { call(MPI_File_preallocate, handle_, size); }
  TERN_ACCESS(Read_at_all, read_at_all, void*, TERN_AT)
  TERN_ACCESS(Read_shared, read_shared, void*, TERN_HERE)
  TERN_START(Iwrite, iwrite, const void*, TERN_HERE)
  TERN_START(Iwrite_shared, iwrite_shared, const void*, TERN_HERE)
  virtual void Set_errhandler(const Errhandler& handler) {
    call(MPI_File_set_errhandler, handle_, handler);
  }
  TERN_ACCESS(Write_at_all, write_at_all, const void*, TERN_AT)
  virtual void Set_size(Offset size) { call(MPI_File_set_size, handle_, size); }
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  virtual void Set_view(Offset start, Type etype, Datatype filetype, const char* representation,
                        const Info& info) {
    call(MPI_File_set_view, handle_, start, etype, filetype, representation, info);
  }
  TERN_ACCESS(Read_at, read_at, void*, TERN_AT)
  virtual void Close() { call(MPI_File_close, &handle_); }
  TERN_END(Write_ordered_end, write_ordered_end, const void*)
  TERN_ACCESS(Write, write, const void*, TERN_HERE)
  virtual bool Get_atomicity() const { return get<int>(MPI_File_get_atomicity, handle_) != 0; }
  virtual void Call_errhandler(int code) const;
};

}  // namespace MPI
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
