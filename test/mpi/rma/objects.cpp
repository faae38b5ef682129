// A window as an object: its making, attributes, hints, name and error handler.

#include <array>
#include <string>

#include "mpi/rma/windows.hpp"

using namespace test;

namespace {

template <class T>
T* attribute(MPI_Win win, int keyval) {
  T* value = nullptr;
  int found = 0;
  OK(MPI_Win_get_attr(win, keyval, static_cast<void*>(&value), &found));
  CHECK(found);
  return value;
}

std::string hint(MPI_Win win, const char* key) {
  MPI_Info info = MPI_INFO_NULL;
  std::array<char, MPI_MAX_INFO_VAL> value{};
  int length = value.size();
  int found = 0;
  OK(MPI_Win_get_info(win, &info));
  OK(MPI_Info_get_string(info, key, &length, value.data(), &found));
  OK(MPI_Info_free(&info));
  return value.data();
}

MPI_Win blamed = MPI_WIN_NULL;
int calls = 0;

void note(MPI_Win* subject, int* /*code*/, ...) {
  blamed = *subject;
  ++calls;
}

}  // namespace

MPI_CASE(objects, each_rank_has_its_own_size_and_unit) {
  const auto unit_of = [](int member) { return 4 * (1 + member); };
  for (const int flavor : {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE}) {
    std::vector<int> created(2 * (1 + std::size_t{1} * rank));
    int* memory = created.data();
    const int bytes = 2 * unit_of(rank);
    MPI_Win win = MPI_WIN_NULL;
    OK(flavor == MPI_WIN_FLAVOR_CREATE
           ? MPI_Win_create_c(memory, bytes, unit_of(rank), MPI_INFO_NULL, MPI_COMM_WORLD, &win)
           : MPI_Win_allocate_c(bytes, unit_of(rank), MPI_INFO_NULL, MPI_COMM_WORLD,
                                static_cast<void*>(&memory), &win));
    OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    CHECK(attribute<int>(win, MPI_WIN_BASE) == memory);
    CHECK_EQ(*attribute<MPI_Aint>(win, MPI_WIN_SIZE), bytes);
    CHECK_EQ(*attribute<int>(win, MPI_WIN_DISP_UNIT), unit_of(rank));
    CHECK_EQ(*attribute<int>(win, MPI_WIN_CREATE_FLAVOR), flavor);
    CHECK_EQ(*attribute<int>(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    OK(MPI_Win_fence(0, win));
    OK(MPI_Put(&rank, 1, MPI_INT, right(), 1, 1, MPI_INT, win));
    CHECK_CLASS(MPI_Put(&rank, 1, MPI_INT, right(), 2, 1, MPI_INT, win), MPI_ERR_RMA_RANGE);
    OK(MPI_Win_fence(0, win));
    CHECK_EQ(memory[1 + rank], left());
    OK(MPI_Win_free(&win));
    CHECK(win == MPI_WIN_NULL);
  }
}

MPI_CASE(objects, shared_parts_follow_each_other) {
  MPI_Win win = MPI_WIN_NULL;
  char* own = nullptr;
  const int made = MPI_Win_allocate_shared(3 * MPI_Aint{rank}, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                                           static_cast<void*>(&own), &win);
  if (!on_one_node()) return CHECK_CLASS(made, MPI_ERR_RMA_SHARED);
  OK(made);
  std::memset(own, rank, 3 * std::size_t{1} * rank);
  OK(MPI_Win_fence(0, win));
  char* next = nullptr;
  char* part = nullptr;
  MPI_Aint bytes = -1;
  int unit = 0;
  OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, static_cast<void*>(&next)));
  CHECK_EQ(bytes, size > 1 ? 3 : 0);
  for (int member = 1; member < size; ++member, next += bytes) {
    OK(MPI_Win_shared_query(win, member, &bytes, &unit, static_cast<void*>(&part)));
    CHECK(part == next && bytes == 3 * MPI_Aint{member} && unit == 1 && part[bytes - 1] == member);
  }
  OK(MPI_Win_free(&win));
}

MPI_CASE(objects, a_query_gives_whatever_can_be_loaded_and_stored) {
  const bool near = on_one_node();
  for (const Kind kind : kinds()) {
    const Exposed window(kind, sizeof(int));
    *window.own<int>() = 1 + rank;
    window.meet();
    int* part = nullptr;
    MPI_Aint bytes = -1;
    MPI_Aint unit = 0;
    const int code =
        MPI_Win_shared_query_c(window.win, right(), &bytes, &unit, static_cast<void*>(&part));
    CHECK_CLASS(code, kind == Kind::dynamic ? MPI_ERR_RMA_FLAVOR : MPI_SUCCESS);
    if (kind == Kind::dynamic) continue;
    if (near) CHECK_EQ(bytes, kind != Kind::over_malloc || size == 1 ? sizeof(int) : 0);
    CHECK(bytes == 0 ? part == nullptr : *part == 1 + right());
  }
}

MPI_CASE(objects, bad_arguments_make_no_window) {
  MPI_Win win = MPI_WIN_NULL;
  void* base = nullptr;
  CHECK_CLASS(MPI_Win_allocate(-1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_SIZE);
  CHECK_CLASS(MPI_Win_create(&base, 8, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
  CHECK_CLASS(MPI_Win_create(nullptr, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_ARG);
  const MPI_Aint bytes = rank == size - 1 ? MPI_Aint{1} << 50 : 8;
  CHECK_CLASS(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
              MPI_ERR_NO_MEM);
  CHECK_CLASS(MPI_Win_fence(0, win), MPI_ERR_WIN);

  std::array<int, 4> memory{};
  const Exposed fixed(Kind::allocated, 8);
  const Exposed dynamic(Kind::dynamic, 8);
  CHECK_CLASS(MPI_Win_attach(fixed.win, memory.data(), 4), MPI_ERR_RMA_FLAVOR);
  OK(MPI_Win_attach(dynamic.win, &memory[1], 8));
  CHECK_CLASS(MPI_Win_attach(dynamic.win, memory.data(), 5), MPI_ERR_RMA_ATTACH);
  CHECK_CLASS(MPI_Win_detach(dynamic.win, &memory[2]), MPI_ERR_RMA_ATTACH);
  OK(MPI_Win_attach(dynamic.win, &memory[2], 0));
  OK(MPI_Win_detach(dynamic.win, &memory[2]));
  OK(MPI_Win_detach(dynamic.win, &memory[1]));
}

MPI_CASE(objects, attributes_are_deleted_with_the_window) {
  int deletions = 0;
  int keyval = MPI_KEYVAL_INVALID;
  const auto count = [](MPI_Win, int, void* value, void* counter) {
    *static_cast<int*>(counter) += *static_cast<int*>(value);
    return MPI_SUCCESS;
  };
  OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count, &keyval, &deletions));
  {
    const Exposed window(Kind::allocated, 8);
    OK(MPI_Win_set_attr(window.win, keyval, &size));
    OK(MPI_Win_delete_attr(window.win, keyval));
    OK(MPI_Win_set_attr(window.win, keyval, &size));
    CHECK(attribute<int>(window.win, keyval) == &size);
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &size), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Win_set_attr(window.win, MPI_WIN_SIZE, &size), MPI_ERR_KEYVAL);
    OK(MPI_Win_free_keyval(&keyval));
  }
  CHECK_EQ(deletions, 2 * size);
}

MPI_CASE(objects, hints_name_and_group_are_reported) {
  const Exposed window(Kind::allocated, 8);
  CHECK(hint(window.win, "accumulate_ordering") == "rar,raw,war,waw");
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create(&info));
  OK(MPI_Info_set(info, "accumulate_ordering", "WAW, rar"));
  OK(MPI_Info_set(info, "no_locks", " True"));
  OK(MPI_Info_set(info, "accumulate_ops", "nonsense"));
  OK(MPI_Info_set(info, "unknown", "1"));
  OK(MPI_Win_set_info(window.win, info));
  OK(MPI_Info_free(&info));
  CHECK(hint(window.win, "accumulate_ordering") == "rar,waw");
  CHECK(hint(window.win, "no_locks") == "true");
  CHECK(hint(window.win, "accumulate_ops") == "same_op_no_op");
  CHECK(hint(window.win, "unknown").empty());
  CHECK(hint(window.win, "mpi_memory_alloc_kinds") == "mpi,system");

  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = -1;
  OK(MPI_Win_get_name(window.win, name.data(), &length));
  CHECK_EQ(length, 0);
  OK(MPI_Win_set_name(window.win, "halo"));
  OK(MPI_Win_get_name(window.win, name.data(), &length));
  CHECK(std::string(name.data(), length) == "halo");

  MPI_Group group = MPI_GROUP_NULL;
  int place = -1;
  OK(MPI_Win_get_group(window.win, &group));
  OK(MPI_Group_rank(group, &place));
  CHECK_EQ(place, rank);
  OK(MPI_Group_free(&group));
}

MPI_CASE(objects, errors_go_to_the_windows_own_handler) {
  MPI_Win win = MPI_WIN_NULL;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  OK(MPI_Win_get_errhandler(win, &handler));
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  OK(MPI_Win_create_errhandler(note, &handler));
  CHECK_CLASS(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ARG);
  OK(MPI_Win_set_errhandler(win, handler));
  OK(MPI_Errhandler_free(&handler));
  CHECK_CLASS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
  OK(MPI_Win_call_errhandler(win, MPI_ERR_OTHER));
  CHECK(blamed == win && calls == 2);
  OK(MPI_Win_free(&win));
}
