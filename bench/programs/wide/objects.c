// Attributes, info objects, error handlers, groups and the calls about the environment.

#include <stdio.h>

#include "wide.h"

static int* make_keys(int n) {
  ARRAY(int, keys, n);
  EACH(i, n) MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[i], NULL);
  return keys;
}

static void set_attributes(int n, int* keys) {
  EACH(i, n) MPI_Comm_set_attr(MPI_COMM_SELF, keys[i], keys + i);
}

static void check_attribute(MPI_Comm comm, int* key) {
  int *found, flag;
  MPI_Comm_get_attr(comm, *key, &found, &flag);
  CHECK(flag && found == key);
}

static void free_keys(int n, int* keys) {
  EACH(i, n) {
    MPI_Comm_delete_attr(MPI_COMM_SELF, keys[i]);
    MPI_Comm_free_keyval(&keys[i]);
  }
}

ROW(attr_keys, kLocal, 1, 2000) {
  ARRAY(int, keys, n);
  TIMED {
    EACH(i, n) MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &keys[i], NULL);
    EACH(i, n) MPI_Type_free_keyval(&keys[i]);
  }
  CHECK(keys[0] == MPI_KEYVAL_INVALID);
}

ROW(attr_set_delete, kLocal, 1, 2000) {
  int* const keys = make_keys(n);
  TIMED {
    set_attributes(n, keys);
    EACH(i, n) MPI_Comm_delete_attr(MPI_COMM_SELF, keys[i]);
  }
  set_attributes(n, keys);
  check_attribute(MPI_COMM_SELF, keys);
  free_keys(n, keys);
}

ROW(attr_get, kLocal, 1, 2000) {
  int* const keys = make_keys(n);
  set_attributes(n, keys);
  TIMED EACH(i, n) check_attribute(MPI_COMM_SELF, keys + i);
  free_keys(n, keys);
}

ROW(attr_copy, kLocal, 1, 2000) {
  int* const keys = make_keys(n);
  set_attributes(n, keys);
  TIMED {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    check_attribute(copy, keys + n / 2);
    MPI_Comm_free(&copy);
  }
  free_keys(n, keys);
}

ROW(attr_predefined, kLocal, 1, 1) {
  int *bound, flag;
  TIMED MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &bound, &flag);
  CHECK(flag && *bound >= 32767);
}

typedef char Key[32];

static Key* name_keys(int n) {
  ARRAY(Key, keys, n);
  EACH(i, n) snprintf(keys[i], sizeof(Key), "hint_%.*s%d", draw(16), "of_some_length__", i);
  return keys;
}

// Each key's value is its end.
static MPI_Info make_info(int n, Key* keys) {
  MPI_Info info;
  MPI_Info_create(&info);
  EACH(i, n) MPI_Info_set(info, keys[i], keys[i] + 5);
  return info;
}

static void check_hint(MPI_Info info, const char* key) {
  Key text;
  int flag;
  MPI_Info_get(info, key, sizeof text - 1, text, &flag);
  CHECK(flag && strcmp(text, key + 5) == 0);
}

ROW(info_set, kLocal, 1, 1000) {
  Key* const keys = name_keys(n);
  TIMED {
    MPI_Info info = make_info(n, keys);
    check_hint(info, keys[0]);
    MPI_Info_free(&info);
  }
}

ROW(info_list, kLocal, 1, 1000) {
  MPI_Info info = make_info(n, name_keys(n));
  char key[MPI_MAX_INFO_KEY + 1];
  TIMED EACH(i, n) {
    MPI_Info_get_nthkey(info, i, key);
    check_hint(info, key);
  }
  MPI_Info_free(&info);
}

ROW(info_dup_delete, kLocal, 1, 1000) {
  Key* const keys = name_keys(n);
  MPI_Info info = make_info(n, keys), copy;
  TIMED {
    int left;
    MPI_Info_dup(info, &copy);
    EACH(i, n / 2) MPI_Info_delete(copy, keys[2 * i]);
    MPI_Info_get_nkeys(copy, &left);
    CHECK(left == n - n / 2);
    MPI_Info_free(&copy);
  }
  MPI_Info_free(&info);
}

static void count_error(MPI_Comm* comm, int* code, ...) {
  in[0] += *comm == MPI_COMM_SELF && *code;
}

ROW(error_handler, kLocal, 1, 1) {
  fill(1);
  TIMED {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_call_errhandler(MPI_COMM_SELF, MPI_ERR_OTHER);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
  }
  CHECK(in[0] > 0);
}

ROW(error_string, kLocal, 1, 1) {
  char text[MPI_MAX_ERROR_STRING];
  int length, error_class;
  TIMED {
    MPI_Error_class(MPI_ERR_TRUNCATE, &error_class);
    MPI_Error_string(error_class, text, &length);
  }
  CHECK(error_class == MPI_ERR_TRUNCATE && length == (int)strlen(text));
}

ROW(env_wtime, kLocal, 1, 1, clock) {
  const double start = MPI_Wtime();
  TIMED in[0] = MPI_Wtime();
  CHECK(in[0] > start);
}

ROW(env_state, kLocal, 1, 1) {
  int begun, ended, level, is_main;
  TIMED {
    MPI_Initialized(&begun);
    MPI_Finalized(&ended);
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
  }
  CHECK(begun && !ended && is_main);
}

ROW(env_processor_name, kLocal, 1, 1) {
  char name[MPI_MAX_PROCESSOR_NAME];
  int length;
  TIMED MPI_Get_processor_name(name, &length);
  CHECK(length == (int)strlen(name));
}

ROW(env_alloc_mem, kLocal, 8, 4000000) {
  TIMED {
    char* block;
    MPI_Alloc_mem(n, MPI_INFO_NULL, &block);
    block[0] = block[n - 1] = 1;
    MPI_Free_mem(block);
  }
}

// The standard ABI has no MPI_Fint.
#if MPI_ABI_VERSION < 1
ROW(env_fortran_handles, kLocal, 1, 1) {
  MPI_Status status = {0};
  MPI_Fint fortran[16];
  TIMED {
    CHECK(MPI_Comm_f2c(MPI_Comm_c2f(WORLD)) == WORLD);
    MPI_Status_c2f(&status, fortran);
    MPI_Status_f2c(fortran, &status);
  }
}
#endif

static MPI_Group world_group(void) {
  MPI_Group group;
  MPI_Comm_group(WORLD, &group);
  return group;
}

static int* shuffled_ranks(void) {
  ARRAY(int, order, ranks);
  EACH(i, ranks) {
    const int j = draw(i + 1);
    order[i] = order[j];
    order[j] = i;
  }
  return order;
}

static void check_and_free(MPI_Group* group, int members) {
  int size;
  MPI_Group_size(*group, &size);
  CHECK(size == members);
  MPI_Group_free(group);
}

// In the group rows, n only seeds the order of the ranks.
ROW(group_select, kGroups, 1, 1000) {
  MPI_Group world = world_group(), made;
  const int *order = shuffled_ranks(), half = ranks / 2;
  TIMED {
    MPI_Group_incl(world, half, order, &made);
    check_and_free(&made, half);
    MPI_Group_excl(world, half, order, &made);
    check_and_free(&made, ranks - half);
  }
  MPI_Group_free(&world);
}

ROW(group_ranges, kGroups, 1, 1) {
  MPI_Group world = world_group(), made;
  int odd[][3] = {{1, ranks - 1, 2}};
  TIMED {
    MPI_Group_range_incl(world, 1, odd, &made);
    check_and_free(&made, ranks / 2);
    MPI_Group_range_excl(world, 1, odd, &made);
    check_and_free(&made, ranks - ranks / 2);
  }
  MPI_Group_free(&world);
}

ROW(group_sets, kGroups, 1, 1000) {
  MPI_Group world = world_group(), part, made;
  MPI_Group_incl(world, ranks / 2, shuffled_ranks(), &part);
  TIMED {
    MPI_Group_union(part, world, &made);
    check_and_free(&made, ranks);
    MPI_Group_intersection(world, part, &made);
    check_and_free(&made, ranks / 2);
    MPI_Group_difference(world, part, &made);
    check_and_free(&made, ranks - ranks / 2);
  }
  MPI_Group_free(&part);
  MPI_Group_free(&world);
}

ROW(group_translate, kGroups, 1, 1000) {
  MPI_Group world = world_group(), mixed;
  const int* const order = shuffled_ranks();
  ARRAY(int, found, ranks);
  int likeness;
  MPI_Group_incl(world, ranks, order, &mixed);
  TIMED {
    MPI_Group_translate_ranks(world, ranks, order, mixed, found);
    MPI_Group_compare(world, mixed, &likeness);
  }
  EACH(i, ranks) CHECK(found[i] == i && likeness != MPI_UNEQUAL);
  MPI_Group_free(&mixed);
  MPI_Group_free(&world);
}

ROW(group_of_comm, kGroups, 1, 1) {
  TIMED {
    MPI_Group world = world_group();
    int own;
    MPI_Group_rank(world, &own);
    CHECK(own == rank);
    MPI_Group_free(&world);
  }
}
