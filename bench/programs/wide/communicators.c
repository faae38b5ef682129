// Making, asking about and freeing communicators, topologies and sessions.

#include "wide.h"

static void check_and_free(MPI_Comm* comm, int members) {
  int size;
  MPI_Comm_size(*comm, &size);
  CHECK(size == members);
  MPI_Comm_free(comm);
}

#define TIME_MAKING(members, constructor, ...) \
  TIMED {                                      \
    MPI_Comm made;                             \
    constructor(__VA_ARGS__, &made);           \
    check_and_free(&made, members);            \
  }

// How many ranks are odd, or even, as this one is.
static int alike(void) { return (ranks + 1 - rank % 2) / 2; }

static MPI_Group reversed_world(void) {
  MPI_Group world, reversed;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_range_incl(world, 1, (int[][3]){{ranks - 1, 0, -1}}, &reversed);
  MPI_Group_free(&world);
  return reversed;
}

ROW(comm_dup, kAll, 1, 1) { TIME_MAKING(ranks, MPI_Comm_dup, WORLD); }
ROW(comm_dup_self, kLocal, 1, 1) { TIME_MAKING(1, MPI_Comm_dup, MPI_COMM_SELF); }
ROW(comm_split, kAll, 1, 1) { TIME_MAKING(alike(), MPI_Comm_split, WORLD, rank % 2, -rank); }

ROW(comm_split_type, kHost, 1, 1) {
  TIME_MAKING(ranks, MPI_Comm_split_type, WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
}

ROW(comm_create, kAll, 1, 1) {
  MPI_Group group = reversed_world();
  TIME_MAKING(ranks, MPI_Comm_create, WORLD, group);
  MPI_Group_free(&group);
}

ROW(comm_create_group, kAll, 1, 1) {
  MPI_Group group = reversed_world();
  TIME_MAKING(ranks, MPI_Comm_create_group, WORLD, group, 0);
  MPI_Group_free(&group);
}

ROW(comm_idup, kAll, 1, 1) {
  TIMED {
    MPI_Comm made;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &made, &request);
    MPI_Wait(&request, IGNORE);
    check_and_free(&made, ranks);
  }
}

ROW(comm_dup_and_use, kAll, 1, 100) {
  fill(1);
  TIMED {
    MPI_Comm made;
    MPI_Comm_dup(WORLD, &made);
    EACH(i, n) MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_MAX, made);
    MPI_Comm_free(&made);
  }
  RECEIVED(1, value(ranks - 1, i));
}

ROW(comm_many, kAll, 2, 500) {
  ARRAY(MPI_Comm, made, n);
  TIMED {
    EACH(i, n) MPI_Comm_dup(WORLD, &made[i]);
    EACH(i, n) check_and_free(&made[i], ranks);
  }
}

ROW(comm_inter, kAll, 1, 1) {
  MPI_Comm half, inter, merged;
  MPI_Comm_split(WORLD, rank % 2, 0, &half);
  TIMED {
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &inter);
    MPI_Intercomm_merge(inter, rank % 2, &merged);
    check_and_free(&merged, ranks);
    check_and_free(&inter, alike());
  }
  MPI_Comm_free(&half);
}

ROW(comm_queries, kLocal, 1, 1) {
  int own, size, inter, likeness;
  TIMED {
    MPI_Comm_rank(WORLD, &own);
    MPI_Comm_size(WORLD, &size);
    MPI_Comm_test_inter(WORLD, &inter);
    MPI_Comm_compare(WORLD, WORLD, &likeness);
  }
  CHECK(own == rank && size == ranks && !inter && likeness == MPI_IDENT);
}

ROW(comm_name, kLocal, 1, 1) {
  char name[MPI_MAX_OBJECT_NAME];
  int length;
  TIMED {
    MPI_Comm_set_name(MPI_COMM_SELF, "the solver's own ranks");
    MPI_Comm_get_name(MPI_COMM_SELF, name, &length);
  }
  CHECK(strcmp(name, "the solver's own ranks") == 0);
}

ROW(comm_info, kLocal, 1, 1) {
  TIMED {
    MPI_Info info;
    MPI_Comm_get_info(WORLD, &info);
    CHECK(info != MPI_INFO_NULL);
    MPI_Info_free(&info);
  }
}

#ifdef HAS_MPI_4
ROW(session_comm, kHost, 1, 1) {
  static MPI_Session session;  // for the life of the job, as not every library can start another
  static bool begun;
  if (!begun) MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  begun = true;
  TIMED {
    MPI_Group group;
    MPI_Comm made;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "wide", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    check_and_free(&made, ranks);
    MPI_Group_free(&group);
  }
}
#endif

static const int kPeriodic[] = {1, 1, 1};

static int* grid(void) {
  ARRAY(int, extents, 3);
  MPI_Dims_create(ranks, 3, extents);
  return extents;
}

ROW(topo_dims, kLocal, 2, 100000) {
  TIMED {
    int extents[] = {0, 0, 0};
    MPI_Dims_create(12 * n, 3, extents);
    CHECK(extents[0] * extents[1] * extents[2] == 12 * n);
  }
}

ROW(topo_cart, kAll, 1, 1) {
  const int* const extents = grid();
  TIME_MAKING(ranks, MPI_Cart_create, WORLD, 3, extents, kPeriodic, 0);
}

ROW(topo_cart_sub, kAll, 1, 1) {
  const int *extents = grid(), kept[] = {1, 0, 1};
  MPI_Comm cart;
  MPI_Cart_create(WORLD, 3, extents, kPeriodic, 0, &cart);
  TIME_MAKING(extents[0] * extents[2], MPI_Cart_sub, cart, kept);
  MPI_Comm_free(&cart);
}

ROW(topo_cart_queries, kLocal, 1, 1) {
  MPI_Comm cart;
  MPI_Cart_create(MPI_COMM_SELF, 3, (int[]){1, 1, 1}, kPeriodic, 0, &cart);
  int coordinates[3], found, below, above;
  TIMED {
    MPI_Cart_coords(cart, 0, 3, coordinates);
    MPI_Cart_rank(cart, coordinates, &found);
    EACH(axis, 3) MPI_Cart_shift(cart, axis, 1, &below, &above);
  }
  CHECK(found == 0 && below == 0 && above == 0);
  MPI_Comm_free(&cart);
}

ROW(topo_graph, kAll, 1, 1) {
  ARRAY(int, ends, ranks);
  ARRAY(int, edges, ranks);
  EACH(i, ranks) ends[i] = i + 1, edges[i] = (i + 1) % ranks;
  TIME_MAKING(ranks, MPI_Graph_create, WORLD, ranks, ends, edges, 0);
}

ROW(topo_adjacent, kAll, 1, 1) {
  TIME_MAKING(ranks, MPI_Dist_graph_create_adjacent, WORLD, 1, &previous, MPI_UNWEIGHTED, 1, &next,
              MPI_UNWEIGHTED, MPI_INFO_NULL, 0);
}

ROW(topo_dist_graph, kAll, 1, 1) {
  const int one = 1;
  TIME_MAKING(ranks, MPI_Dist_graph_create, WORLD, 1, &rank, &one, &next, MPI_UNWEIGHTED,
              MPI_INFO_NULL, 0);
}
