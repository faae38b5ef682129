// The C++ interface that MPI 3.0 removed, for programs that were built with MPICH's mpicxx.h. No
// header is installed.
//
// Such a program has its own copy of every inline member, but takes the predefined objects and some
// virtual tables from the library. So these classes have MPICH's layouts and its virtual members,
// in its order, none of which may change. Of the other members they have those that are not inline.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the ABI dictates these.
namespace tern::cxx {

// libmpi treats this handler as MPI_ERRORS_RETURN.
constexpr MPI_Errhandler kThrowExceptions = 0x54000002;

// Each throws MPI::Exception if the code is an error and the object's handler asks for that. The C
// call has already run any other handler.
void check_comm(MPI_Comm comm, int code);
void check_win(MPI_Win win, int code);
void check_file(MPI_File file, int code);
inline void check(int code) { check_comm(MPI_COMM_WORLD, code); }

// The error that a C++ handler has just been given, until the member that failed has dealt with it.
inline thread_local int handled_code = MPI_SUCCESS;

// What a C function gives in its last argument.
template <class Result, class Function, class... Arguments>
Result result(Function* function, const Arguments&... arguments) {
  Result value{};
  check(function(arguments..., &value));
  return value;
}

template <class From>
std::vector<int> integers(const From* values, int count) {
  return {values, values + std::max(count, 0)};
}

}  // namespace tern::cxx

// A base class would change the type information. `checked` is a statement about `code`.
#define TERN_HANDLE_CLASS(Class, Handle, checked)                       \
 protected:                                                             \
  Handle handle_;                                                       \
  template <class Function, class... Arguments>                         \
  void call(Function* function, const Arguments&... arguments) const {  \
    const int code = function(arguments...);                            \
    checked;                                                            \
  }                                                                     \
  template <class Result, class Function, class... Arguments>           \
  Result get(Function* function, const Arguments&... arguments) const { \
    Result value{};                                                     \
    call(function, arguments..., &value);                               \
    return value;                                                       \
  }                                                                     \
                                                                        \
 public:                                                                \
  constexpr Class(Handle handle) : handle_(handle) {}                   \
  operator Handle() const { return handle_; }                           \
  constexpr virtual ~Class() {}

namespace MPI {

using Aint = MPI_Aint;
using Offset = MPI_Offset;
using namespace tern::cxx;

class Comm;

void MPIR_CXX_InitDatatypeNames();

class Exception {
 public:
  explicit Exception(int code) : code_(code) {}
  virtual ~Exception() = default;

 protected:
  int code_;
  char text_[MPI_MAX_ERROR_STRING] = {};
};

class Datatype {
  TERN_HANDLE_CLASS(Datatype, MPI_Datatype, check(code))

  using Copy = int(const Datatype&, int, void*, void*, void*, bool&);
  using Delete = int(Datatype&, int, void*, void*);
  static int Create_keyval(Copy* copy, Delete* erase, void* state);
  void Unpack(const void* in, int size, void* out, int count, int& position,
              const Comm& comm) const;

  virtual void Commit() { call(MPI_Type_commit, &handle_); }
  virtual void Free() { call(MPI_Type_free, &handle_); }
  virtual Datatype Create_indexed(int count, const int* lengths, const int* starts) const {
    return get<int>(MPI_Type_indexed, count, lengths, starts, handle_);
  }
  virtual Datatype Create_contiguous(int count) const {
    return get<int>(MPI_Type_contiguous, count, handle_);
  }
  virtual Datatype Create_vector(int count, int length, int stride) const {
    return get<int>(MPI_Type_vector, count, length, stride, handle_);
  }
  virtual int Pack_size(int count, const Comm& comm) const;
  virtual void Pack(const void* in, int count, void* out, int size, int& position,
                    const Comm& comm) const;
  virtual int Get_size() const { return get<int>(MPI_Type_size, handle_); }
  virtual void Get_envelope(int& numbers, int& addresses, int& types, int& combiner) const {
    call(MPI_Type_get_envelope, handle_, &numbers, &addresses, &types, &combiner);
  }
  virtual Datatype Create_hvector(int count, int length, Aint stride) const {
    return get<int>(MPI_Type_create_hvector, count, length, stride, handle_);
  }
  virtual Datatype Create_resized(Aint lower, Aint extent) const {
    return get<int>(MPI_Type_create_resized, handle_, lower, extent);
  }
  virtual Datatype Create_indexed_block(int count, int length, const int* starts) const {
    return get<int>(MPI_Type_create_indexed_block, count, length, starts, handle_);
  }
  virtual Aint Pack_external_size(const char* representation, int count) const {
    return get<Aint>(MPI_Pack_external_size, representation, count, handle_);
  }
  virtual Datatype Create_hindexed(int count, const int* lengths, const Aint* starts) const {
    return get<int>(MPI_Type_create_hindexed, count, lengths, starts, handle_);
  }
  virtual bool Get_attr(int key, void* value) const {
    return get<int>(MPI_Type_get_attr, handle_, key, value) != 0;
  }
  virtual void Get_true_extent(Aint& lower, Aint& extent) const {
    call(MPI_Type_get_true_extent, handle_, &lower, &extent);
  }
  virtual Datatype Create_darray(int size, int rank, int dimensions, const int* sizes,
                                 const int* distributions, const int* blocks, const int* grid,
                                 int order) const {
    return get<int>(MPI_Type_create_darray, size, rank, dimensions, sizes, distributions, blocks,
                    grid, order, handle_);
  }
  virtual void Get_contents(int max_numbers, int max_addresses, int max_types, int* numbers,
                            Aint* addresses, Datatype* types) const {
    std::vector<int> handles = integers(types, max_types);
    call(MPI_Type_get_contents, handle_, max_numbers, max_addresses, max_types, numbers, addresses,
         handles.data());
    std::copy(handles.begin(), handles.end(), types);
  }
  virtual void Set_attr(int key, const void* value) {
    call(MPI_Type_set_attr, handle_, key, const_cast<void*>(value));
  }
  virtual void Set_name(const char* name) { call(MPI_Type_set_name, handle_, name); }
  virtual Datatype Create_subarray(int dimensions, const int* sizes, const int* subsizes,
                                   const int* starts, int order) const {
    return get<int>(MPI_Type_create_subarray, dimensions, sizes, subsizes, starts, order, handle_);
  }
  virtual void Unpack_external(const char* representation, const void* in, Aint size,
                               Aint& position, void* out, int count) const {
    call(MPI_Unpack_external, representation, in, size, &position, out, count, handle_);
  }
  virtual void Pack_external(const char* representation, const void* in, int count, void* out,
                             Aint size, Aint& position) const {
    call(MPI_Pack_external, representation, in, count, handle_, out, size, &position);
  }
  virtual void Get_extent(Aint& lower, Aint& extent) const {
    call(MPI_Type_get_extent, handle_, &lower, &extent);
  }
  virtual void Delete_attr(int key) { call(MPI_Type_delete_attr, handle_, key); }
  virtual void Get_name(char* name, int& length) const {
    MPIR_CXX_InitDatatypeNames();
    call(MPI_Type_get_name, handle_, name, &length);
  }
};
using Type = const Datatype&;

class Info {
  TERN_HANDLE_CLASS(Info, MPI_Info, check(code))

  virtual void Delete(const char* key) { call(MPI_Info_delete, handle_, key); }
  virtual void Get_nthkey(int n, char* key) const { call(MPI_Info_get_nthkey, handle_, n, key); }
  virtual void Free() { call(MPI_Info_free, &handle_); }
  virtual void Set(const char* key, const char* value) { call(MPI_Info_set, handle_, key, value); }
  virtual bool Get_valuelen(const char* key, int& length) const {
    return get<int>(MPI_Info_get_valuelen, handle_, key, &length) != 0;
  }
  virtual bool Get(const char* key, int length, char* value) const {
    return get<int>(MPI_Info_get, handle_, key, length, value) != 0;
  }
  virtual int Get_nkeys() const { return get<int>(MPI_Info_get_nkeys, handle_); }
};

class Status {
  TERN_HANDLE_CLASS(Status, MPI_Status, check(code))

  MPI_Status* c() { return &handle_; }

  virtual bool Is_cancelled() const { return get<int>(MPI_Test_cancelled, &handle_) != 0; }
  virtual int Get_elements(Type type) const { return get<int>(MPI_Get_elements, &handle_, type); }
  virtual int Get_count(Type type) const { return get<int>(MPI_Get_count, &handle_, type); }
  virtual void Set_cancelled(bool flag) { call(MPI_Status_set_cancelled, &handle_, flag); }
  virtual void Set_elements(Type type, int count) {
    call(MPI_Status_set_elements, &handle_, type, count);
  }
};

class Group {
  TERN_HANDLE_CLASS(Group, MPI_Group, check(code))

  virtual Group Excl(int n, const int* ranks) const {
    return get<int>(MPI_Group_excl, handle_, n, ranks);
  }
  virtual int Get_rank() const { return get<int>(MPI_Group_rank, handle_); }
  virtual void Free() { call(MPI_Group_free, &handle_); }
  virtual Group Range_excl(int n, const int (*ranges)[3]) const {
    return get<int>(MPI_Group_range_excl, handle_, n, const_cast<int(*)[3]>(ranges));
  }
  virtual Group Range_incl(int n, const int (*ranges)[3]) const {
    return get<int>(MPI_Group_range_incl, handle_, n, const_cast<int(*)[3]>(ranges));
  }
  virtual Group Incl(int n, const int* ranks) const {
    return get<int>(MPI_Group_incl, handle_, n, ranks);
  }
  virtual int Get_size() const { return get<int>(MPI_Group_size, handle_); }
};

class Op {
  TERN_HANDLE_CLASS(Op, MPI_Op, check(code))

  void Init(void (*function)(const void*, void*, int, Type), bool commutative);

  virtual void Free() { call(MPI_Op_free, &handle_); }
  virtual bool Is_commutative() const { return get<int>(MPI_Op_commutative, handle_) != 0; }
  virtual void Reduce_local(const void* in, void* inout, int count, Type type) const {
    call(MPI_Reduce_local, in, inout, count, type, handle_);
  }
};

class Errhandler {
  TERN_HANDLE_CLASS(Errhandler, MPI_Errhandler, check(code))

  virtual void Free() { call(MPI_Errhandler_free, &handle_); }
};

class Request {
  TERN_HANDLE_CLASS(Request, MPI_Request, check(code))

  virtual void Free() { call(MPI_Request_free, &handle_); }
  virtual void Wait(Status& status) { call(MPI_Wait, &handle_, status.c()); }
  virtual void Wait() { call(MPI_Wait, &handle_, MPI_STATUS_IGNORE); }
  virtual bool Test(Status& status) { return done(MPI_Test, &handle_, status.c()); }
  virtual bool Test() { return done(MPI_Test, &handle_, MPI_STATUS_IGNORE); }
  virtual void Cancel() const { call(MPI_Cancel, const_cast<MPI_Request*>(&handle_)); }
  virtual bool Get_status(Status& status) const {
    return done(MPI_Request_get_status, handle_, status.c());
  }
  virtual bool Get_status() const {
    return done(MPI_Request_get_status, handle_, MPI_STATUS_IGNORE);
  }

 private:
  template <class Handle>
  bool done(int (*test)(Handle, int*, MPI_Status*), Handle request, MPI_Status* status) const {
    int flag = 0;
    call(test, request, &flag, status);
    return flag != 0;
  }
};

class Prequest : public Request {
 public:
  using Request::Request;
  virtual void Start() { call(MPI_Start, &handle_); }
};

class Grequest : public Request {
 public:
  using Request::Request;
  Grequest Start(int (*query)(void*, Status&), int (*free)(void*), int (*cancel)(void*, bool),
                 void* state);
  virtual void Complete() { call(MPI_Grequest_complete, handle_); }
};

}  // namespace MPI
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
