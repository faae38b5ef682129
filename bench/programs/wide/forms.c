// Every collective in its blocking, nonblocking and persistent forms. n counts the doubles of a
// block; in the vector forms every other block has half as many. Roots rotate.

#include "wide.h"

enum { kMostRanks = 64, kMostNeighbours = 4 };

static int shares[kMostRanks];  // of each rank
static int mutual[kMostRanks];  // between this rank and each
static int wholes[kMostRanks], starts[kMostRanks], byte_starts[kMostRanks];
static MPI_Aint addresses[kMostRanks];
static MPI_Datatype doubles[kMostRanks];
static int degree;

static int share(int n, int index) { return index % 2 ? (n + 1) / 2 : n; }
static int source(int neighbour) { return (rank + ranks - 1 - neighbour) % ranks; }

// Each rank sends to the few after it.
static MPI_Comm graph(void) {
  static MPI_Comm comm;
  if (degree != 0) return comm;
  int sources[kMostNeighbours], destinations[kMostNeighbours];
  for (; degree < kMostNeighbours && degree < ranks - 1; ++degree) {
    sources[degree] = source(degree);
    destinations[degree] = (rank + 1 + degree) % ranks;
  }
  MPI_Dist_graph_create_adjacent(WORLD, degree, sources, MPI_UNWEIGHTED, degree, destinations,
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
  return comm;
}

static void set_up(int n) {
  if (ranks > kMostRanks) die("too many ranks for this row");
  EACH(r, ranks) {
    shares[r] = share(n, r);
    mutual[r] = share(n, rank + r);
    wholes[r] = n;
    starts[r] = r * n;
    addresses[r] = byte_starts[r] = r * n * sizeof(double);
    doubles[r] = MPI_DOUBLE;
  }
  fill((long)ranks * n);
}

// Of the first `count` ranks' values.
static double sum(int count, long i) { return count * (value(0, i) + value(count - 1, i)) / 2; }

static long before(int n) { return (rank + 1) / 2 * n + rank / 2 * share(n, 1); }

// A row in which `call` is timed, and then `count` doubles are checked.
#define FORM(name, most, count, expected, begin, call, end) \
  ROW(name, kAll, 1, most) {                                \
    MPI_Request set[kMostRanks];                            \
    int root;                                               \
    set_up(n);                                              \
    for (root = 0; root < ranks; ++root) (begin);           \
    TIMED {                                                 \
      root = (int)(turn % ranks);                           \
      call;                                                 \
    }                                                       \
    RECEIVED(count, expected);                              \
    EACH(r, ranks)(end);                                    \
  }

#ifdef HAS_MPI_4
#define PERSISTENT(name, Name, most, count, expected, ...)        \
  FORM(coll_##name##_init, most, count, expected,                 \
       MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &set[root]), \
       (MPI_Start(&set[root]), MPI_Wait(&set[root], IGNORE)), MPI_Request_free(&set[r]))
#else
#define PERSISTENT(...)
#endif

// The driver reads these lines too.
#define FORMS(name, Name, most, count, expected, ...)                                 \
  FORM(coll_##name, most, count, expected, (void)0, MPI_##Name(__VA_ARGS__), (void)0) \
  FORM(coll_i##name, most, count, expected, (void)0,                                  \
       (MPI_I##name(__VA_ARGS__, set), MPI_Wait(set, IGNORE)), (void)0)               \
  PERSISTENT(name, Name, most, count, expected, __VA_ARGS__)

#define D MPI_DOUBLE
#define AT_ROOT(count) (rank == root ? (count) : 0)
// Element i belongs to block i / n, which has `counts` of them and then a gap.
#define WITHIN(counts, expected) (i % n < (counts)[i / n] ? (expected) : 0)

// clang-format off
FORMS(barrier, Barrier, 1, 0, 0, WORLD)
FORMS(bcast, Bcast, 250000, rank == root ? 0 : n, value(root, i),
      rank == root ? out : in, n, D, root, WORLD)
FORMS(gather, Gather, 250000, AT_ROOT(ranks * n), value(i / n, i % n),
      out, n, D, in, n, D, root, WORLD)
FORMS(gatherv, Gatherv, 250000, AT_ROOT(ranks * n), WITHIN(shares, value(i / n, i % n)),
      out, shares[rank], D, in, shares, starts, D, root, WORLD)
FORMS(scatter, Scatter, 250000, n, value(root, rank * n + i),
      out, n, D, in, n, D, root, WORLD)
FORMS(scatterv, Scatterv, 250000, shares[rank], value(root, rank * n + i),
      out, shares, starts, D, in, shares[rank], D, root, WORLD)
FORMS(allgather, Allgather, 250000, ranks * n, value(i / n, i % n),
      out, n, D, in, n, D, WORLD)
FORMS(allgatherv, Allgatherv, 250000, ranks * n, WITHIN(shares, value(i / n, i % n)),
      out, shares[rank], D, in, shares, starts, D, WORLD)
FORMS(alltoall, Alltoall, 250000, ranks * n, value(i / n, rank * n + i % n),
      out, n, D, in, n, D, WORLD)
FORMS(alltoallv, Alltoallv, 250000, ranks * n, WITHIN(mutual, value(i / n, rank * n + i % n)),
      out, mutual, starts, D, in, mutual, starts, D, WORLD)
FORMS(alltoallw, Alltoallw, 250000, ranks * n, WITHIN(mutual, value(i / n, rank * n + i % n)),
      out, mutual, byte_starts, doubles, in, mutual, byte_starts, doubles, WORLD)
FORMS(reduce, Reduce, 250000, AT_ROOT(n), sum(ranks, i),
      out, in, n, D, MPI_SUM, root, WORLD)
FORMS(allreduce, Allreduce, 250000, n, sum(ranks, i),
      out, in, n, D, MPI_SUM, WORLD)
FORMS(reduce_scatter_block, Reduce_scatter_block, 250000, n, sum(ranks, rank * n + i),
      out, in, n, D, MPI_SUM, WORLD)
FORMS(reduce_scatter, Reduce_scatter, 250000, shares[rank], sum(ranks, before(n) + i),
      out, in, shares, D, MPI_SUM, WORLD)
FORMS(scan, Scan, 250000, n, sum(rank + 1, i),
      out, in, n, D, MPI_SUM, WORLD)
FORMS(exscan, Exscan, 250000, rank == 0 ? 0 : n, sum(rank, i),
      out, in, n, D, MPI_SUM, WORLD)
FORMS(neighbor_allgather, Neighbor_allgather, 250000, degree * n, value(source(i / n), i % n),
      out, n, D, in, n, D, graph())
FORMS(neighbor_allgatherv, Neighbor_allgatherv, 250000, degree * n, value(source(i / n), i % n),
      out, n, D, in, wholes, starts, D, graph())
FORMS(neighbor_alltoall, Neighbor_alltoall, 250000, degree * n, value(source(i / n), i),
      out, n, D, in, n, D, graph())
FORMS(neighbor_alltoallv, Neighbor_alltoallv, 250000, degree * n,
      WITHIN(shares, value(source(i / n), i)),
      out, shares, starts, D, in, shares, starts, D, graph())
FORMS(neighbor_alltoallw, Neighbor_alltoallw, 250000, degree * n,
      WITHIN(shares, value(source(i / n), i)),
      out, shares, addresses, doubles, in, shares, addresses, doubles, graph())
// clang-format on

ROW(coll_allreduce_in_place, kAll, 1, 250000) {
  fill(n);
  TIMED MPI_Allreduce(MPI_IN_PLACE, out, n, D, MPI_MAX, WORLD);
  EACH(i, n) CHECK(out[i] == value(ranks - 1, i));
}

ROW(coll_allreduce_maxloc, kAll, 1, 10000) {
  fill(2 * n);
  TIMED MPI_Allreduce(out, in, n, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
  EACH(i, n) CHECK(in[2 * i] == value(ranks - 1, 2 * i));
}

ROW(coll_allgather_in_place, kAll, 1, 250000) {
  fill((long)ranks * n);
  TIMED MPI_Allgather(MPI_IN_PLACE, 0, D, out, n, D, WORLD);
  EACH(i, ranks * n) CHECK(out[i] == value(i / n, i));
}

ROW(coll_many_at_once, kAll, 2, 100) {
  ARRAY(MPI_Request, set, n);
  fill(n);
  TIMED {
    EACH(i, n) MPI_Iallreduce(out + i, in + i, 1, D, MPI_SUM, WORLD, &set[i]);
    MPI_Waitall(n, set, MPI_STATUSES_IGNORE);
  }
  RECEIVED(n, sum(ranks, i));
}

ROW(coll_intercomm, kAll, 1, 100000) {
  MPI_Comm half, inter;
  MPI_Comm_split(WORLD, rank == 0, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
  fill(n);
  TIMED MPI_Allreduce(out, in, n, D, MPI_MAX, inter);
  RECEIVED(n, value(rank == 0 ? ranks - 1 : 0, i));
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}
