#include <climits>

#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

// Attribute values point into it, so that each stands for a small number.
char numbers[100];
void* value(int number) { return &numbers[number]; }
int number(void* value) { return static_cast<int>(static_cast<char*>(value) - numbers); }

constexpr int kAbsent = -1;
std::vector<int> deleted;
int refusal = MPI_SUCCESS;  // what the callbacks below return for the value 13

int copy_plus_one(int /*object*/, int /*key*/, void* state, void* in, void* out, int* flag) {
  CHECK(state == &deleted);
  *static_cast<void**>(out) = value(number(in) + 1);
  *flag = number(in) == 0 ? 0 : 1;
  return number(in) == 13 ? refusal : MPI_SUCCESS;
}

int note_deletion(int /*object*/, int /*key*/, void* held, void* /*state*/) {
  if (number(held) == 13 && refusal != MPI_SUCCESS) return refusal;
  deleted.push_back(number(held));
  return MPI_SUCCESS;
}

void check_deleted(const std::vector<int>& expected) {
  CHECK(deleted == expected);
  deleted.clear();
}

int make_key(MPI_Comm_copy_attr_function* copy = copy_plus_one,
             MPI_Comm_delete_attr_function* erase = note_deletion) {
  int key = MPI_KEYVAL_INVALID;
  OK(MPI_Comm_create_keyval(copy, erase, &key, &deleted));
  return key;
}

int held_by(int object, int key, int (*get)(int, int, void*, int*) = MPI_Comm_get_attr) {
  void* held = nullptr;
  int found = -1;
  OK(get(object, key, static_cast<void*>(&held), &found));
  return found != 0 ? number(held) : kAbsent;
}

// Sets each number under a key of its own, and frees the keys, which the attributes keep alive.
std::vector<int> set_all(MPI_Comm comm, const std::vector<int>& all) {
  std::vector<int> keys;
  for (const int each : all) {
    int key = keys.emplace_back(make_key());
    OK(MPI_Comm_set_attr(comm, key, value(each)));
    OK(MPI_Comm_free_keyval(&key));
    CHECK(key == MPI_KEYVAL_INVALID);
  }
  return keys;
}

int predefined(int key, MPI_Comm comm = MPI_COMM_WORLD) {
  int* held = nullptr;
  int found = 0;
  OK(MPI_Comm_get_attr(comm, key, static_cast<void*>(&held), &found));
  CHECK(found);
  return *held;
}

}  // namespace

MPI_CASE(caching, set_replace_and_delete) {
  int key = make_key();
  CHECK_EQ(held_by(MPI_COMM_WORLD, key), kAbsent);
  OK(MPI_Comm_set_attr(MPI_COMM_WORLD, key, value(1)));
  OK(MPI_Comm_set_attr(MPI_COMM_WORLD, key, value(2)));
  check_deleted({1});
  CHECK_EQ(held_by(MPI_COMM_WORLD, key), 2);
  CHECK_EQ(held_by(MPI_COMM_SELF, key), kAbsent);
  OK(MPI_Comm_delete_attr(MPI_COMM_WORLD, key));
  OK(MPI_Comm_delete_attr(MPI_COMM_WORLD, key));
  check_deleted({2});
  const int freed = key;
  OK(MPI_Comm_free_keyval(&key));
  CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, freed, nullptr), MPI_ERR_KEYVAL);
}

MPI_CASE(caching, only_duplication_copies) {
  MPI_Comm parent = duplicate();
  const std::vector<int> keys = set_all(parent, {10, 0, 20});
  MPI_Comm made[3];
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Comm_split(parent, 0, 0, &made[0]));
  OK(MPI_Comm_dup(parent, &made[1]));
  OK(MPI_Comm_idup(parent, &made[2], &request));
  OK(MPI_Comm_free(&parent));
  check_deleted({20, 0, 10});
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_EQ(held_by(made[2], keys[0]), 11);
  for (MPI_Comm& comm : made) OK(MPI_Comm_free(&comm));
  check_deleted({21, 11, 21, 11});
}

MPI_CASE(caching, failing_callbacks_lose_nothing) {
  MPI_Comm parent = duplicate();
  const std::vector<int> keys = set_all(parent, {10, 13, 20});
  refusal = MPI_ERR_IO;
  MPI_Comm copy = MPI_COMM_WORLD;
  CHECK_CLASS(MPI_Comm_dup(parent, &copy), MPI_ERR_IO);
  CHECK(copy == MPI_COMM_NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_CLASS(MPI_Comm_idup(parent, &copy, &request), MPI_ERR_IO);
  check_deleted({11, 11});
  CHECK_CLASS(MPI_Comm_set_attr(parent, keys[1], value(1)), MPI_ERR_IO);
  CHECK_CLASS(MPI_Comm_delete_attr(parent, keys[1]), MPI_ERR_IO);
  CHECK_CLASS(MPI_Comm_free(&parent), MPI_ERR_IO);
  check_deleted({20});
  CHECK_EQ(held_by(parent, keys[1]), 13);
  refusal = MPI_SUCCESS;
  check_and_free(parent, every(0));
  check_deleted({13, 10});
}

// A library's private duplicate of each communicator, which follows it through dup and free.
MPI_CASE(caching, callbacks_may_call_mpi) {
  static MPI_Comm inner[2];
  static int other_key = MPI_KEYVAL_INVALID;
  other_key = make_key(MPI_COMM_NULL_COPY_FN);
  int key = make_key(
      [](MPI_Comm comm, int /*key*/, void* /*state*/, void* in, void* out, int* flag) {
        OK(MPI_Comm_set_attr(comm, other_key, value(50)));
        inner[1] = duplicate(inner[number(in)]);
        *static_cast<void**>(out) = value(1);
        *flag = 1;
        return MPI_SUCCESS;
      },
      [](MPI_Comm comm, int own_key, void* held, void* /*state*/) {
        CHECK_EQ(held_by(comm, own_key), number(held));
        OK(MPI_Barrier(comm));
        OK(MPI_Comm_delete_attr(comm, other_key));
        return MPI_Comm_free(&inner[number(held)]);
      });
  MPI_Comm outer = duplicate();
  inner[0] = duplicate();
  OK(MPI_Comm_set_attr(outer, key, value(0)));
  check_and_free(duplicate(outer), every(0));
  OK(MPI_Comm_delete_attr(outer, key));
  check_deleted({50});
  CHECK(inner[0] == MPI_COMM_NULL && inner[1] == MPI_COMM_NULL);
  OK(MPI_Comm_free(&outer));
  OK(MPI_Comm_free_keyval(&key));
  OK(MPI_Comm_free_keyval(&other_key));
}

MPI_CASE(caching, datatypes) {
  int key = MPI_KEYVAL_INVALID;
  OK(MPI_Type_create_keyval(copy_plus_one, note_deletion, &key, &deleted));
  OK(MPI_Type_set_attr(MPI_INT, key, value(5)));
  MPI_Datatype copy = MPI_DATATYPE_NULL;
  OK(MPI_Type_dup(MPI_INT, &copy));
  CHECK_EQ(held_by(copy, key, MPI_Type_get_attr), 6);
  OK(MPI_Type_free(&copy));
  OK(MPI_Type_delete_attr(MPI_INT, key));
  check_deleted({6, 5});
  CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr), MPI_ERR_KEYVAL);
  CHECK_CLASS(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
  OK(MPI_Type_free_keyval(&key));
}

MPI_CASE(caching, the_names_of_mpi_1) {
  int key = MPI_KEYVAL_INVALID;
  OK(MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, &key, nullptr));
  OK(MPI_Attr_put(MPI_COMM_WORLD, key, value(7)));
  MPI_Comm copy = duplicate();
  OK(MPI_Attr_delete(MPI_COMM_WORLD, key));
  CHECK_EQ(held_by(MPI_COMM_WORLD, key, MPI_Attr_get), kAbsent);
  CHECK_EQ(held_by(copy, key, MPI_Attr_get), 7);
  // Freeing it twice takes nothing from the attribute that still uses it.
  int again = key;
  const int kept = key;
  OK(MPI_Keyval_free(&key));
  OK(MPI_Keyval_free(&again));
  CHECK_EQ(held_by(copy, kept), 7);
  OK(MPI_Comm_free(&copy));
}

MPI_CASE(caching, predefined_attributes) {
  CHECK_EQ(predefined(MPI_TAG_UB), INT_MAX);
  CHECK_EQ(predefined(MPI_TAG_UB, MPI_COMM_SELF), INT_MAX);
  CHECK_EQ(predefined(MPI_HOST), MPI_PROC_NULL);
  CHECK_EQ(predefined(MPI_IO), MPI_ANY_SOURCE);
  CHECK_EQ(predefined(MPI_APPNUM), 0);
  CHECK(predefined(MPI_UNIVERSE_SIZE) >= size);
  CHECK(predefined(MPI_LASTUSEDCODE) >= MPI_ERR_LASTCODE);
  int added = 0;
  OK(MPI_Add_error_class(&added));
  CHECK(predefined(MPI_LASTUSEDCODE) >= added);
  int key = MPI_TAG_UB;
  CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr), MPI_ERR_KEYVAL);
  CHECK_CLASS(MPI_Comm_delete_attr(MPI_COMM_WORLD, key), MPI_ERR_KEYVAL);
  CHECK_CLASS(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
}

MPI_CASE(bare, finalize_deletes_from_self_and_then_from_world) {
  OK(MPI_Init(nullptr, nullptr));
  set_all(MPI_COMM_SELF, {1, 2});
  set_all(MPI_COMM_WORLD, {3, 4});
  int key = make_key(MPI_COMM_NULL_COPY_FN, [](MPI_Comm, int, void*, void*) {
    int finalized = 1;
    OK(MPI_Finalized(&finalized));
    deleted.push_back(finalized);
    return MPI_Barrier(MPI_COMM_WORLD);
  });
  OK(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  OK(MPI_Comm_free_keyval(&key));
  OK(MPI_Finalize());
  check_deleted({0, 2, 1, 4, 3});
}
