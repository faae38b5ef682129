// What applications make of the calls.

#include "wide.h"

// Each rank has a cube of edge n on a periodic grid, and exchanges its six faces.
static void time_halo(int n, bool persistent) {
  int extents[] = {0, 0, 0}, neighbours[6];
  MPI_Comm cart;
  MPI_Datatype sent[6], awaited[6];
  MPI_Request set[12];
  MPI_Dims_create(ranks, 3, extents);
  MPI_Cart_create(WORLD, 3, extents, (int[]){1, 1, 1}, 0, &cart);
  EACH(axis, 3) MPI_Cart_shift(cart, axis, 1, &neighbours[2 * axis], &neighbours[2 * axis + 1]);
  EACH(side, 6) {
    // The faces leave out the edges, so that no two overlap.
    int sizes[] = {n, n, n}, part[] = {n - 2, n - 2, n - 2}, starts[] = {1, 1, 1};
    part[side / 2] = 1;
    starts[side / 2] = side % 2 ? n - 2 : 1;
    MPI_Type_create_subarray(3, sizes, part, starts, MPI_ORDER_C, MPI_DOUBLE, &sent[side]);
    starts[side / 2] = side % 2 ? n - 1 : 0;
    MPI_Type_create_subarray(3, sizes, part, starts, MPI_ORDER_C, MPI_DOUBLE, &awaited[side]);
    sent[side] = keep(sent[side]);
    awaited[side] = keep(awaited[side]);
    if (!persistent) continue;
    MPI_Recv_init(in, 1, awaited[side], neighbours[side], side ^ 1, cart, &set[side]);
    MPI_Send_init(out, 1, sent[side], neighbours[side], side, cart, &set[6 + side]);
  }
  fill((long)n * n * n);
  TIMED {
    if (persistent) {
      MPI_Startall(12, set);
    } else {
      EACH(s, 6) MPI_Irecv(in, 1, awaited[s], neighbours[s], s ^ 1, cart, &set[s]);
      EACH(s, 6) MPI_Isend(out, 1, sent[s], neighbours[s], s, cart, &set[6 + s]);
    }
    MPI_Waitall(12, set, MPI_STATUSES_IGNORE);
  }
  EACH(side, 6) {
    const int axis = side / 2, corner = n * n - n - 2;
    CHECK(in[index_in_face(n, axis, side % 2 ? n - 1 : 0, corner)] ==
          value(neighbours[side], index_in_face(n, axis, side % 2 ? 1 : n - 2, corner)));
  }
  EACH(i, persistent ? 12 : 0) MPI_Request_free(&set[i]);
  MPI_Comm_free(&cart);
}

ROW(app_halo_3d, kAll, 4, 80) { time_halo(n, false); }
ROW(app_halo_persistent, kAll, 4, 80) { time_halo(n, true); }

static void exchange_in_ring(int n) {
  MPI_Request set[4];
  MPI_Irecv(in, n, MPI_DOUBLE, previous, 0, WORLD, &set[0]);
  MPI_Irecv(in + n, n, MPI_DOUBLE, next, 1, WORLD, &set[1]);
  MPI_Isend(out, n, MPI_DOUBLE, next, 0, WORLD, &set[2]);
  MPI_Isend(out + n, n, MPI_DOUBLE, previous, 1, WORLD, &set[3]);
  MPI_Waitall(4, set, MPI_STATUSES_IGNORE);
}

ROW(app_halo_1d, kAll, 1, 100000) {
  fill(2 * n);
  TIMED exchange_in_ring(n);
  RECEIVED(2 * n, value(i < n ? previous : next, i));
}

// A halo and two dot products.
ROW(app_krylov, kAll, 1, 10000) {
  double sum;
  fill(2 * n);
  TIMED {
    exchange_in_ring(n);
    EACH(i, 2) MPI_Allreduce(&(double){1}, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  }
  CHECK(sum == ranks && in[0] == value(previous, 0));
}

// No rank knows who will send to it: synchronous sends, wildcard probes and a nonblocking barrier.
ROW(app_sparse, kAll, 1, 10000) {
  const int targets = ranks > 3 ? 3 : 1;
  fill(n);
  TIMED {
    MPI_Request sends[3], barrier = MPI_REQUEST_NULL;
    const int tag = turn % 2;
    int received = 0;
    EACH(i, targets) {
      const int to = (rank + 1 + (turn + i) % (ranks - 1)) % ranks;
      MPI_Issend(out, n, MPI_DOUBLE, to, tag, WORLD, &sends[i]);
    }
    for (int over = 0, found, sent = 0; !over;) {
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, tag, WORLD, &found, &status);
      if (found) {
        MPI_Recv(in, n, MPI_DOUBLE, status.MPI_SOURCE, tag, WORLD, IGNORE);
        received += in[n - 1] == value(status.MPI_SOURCE, n - 1);
      }
      if (sent) {
        MPI_Test(&barrier, &over, IGNORE);
      } else {
        MPI_Testall(targets, sends, &sent, MPI_STATUSES_IGNORE);
        if (sent) MPI_Ibarrier(WORLD, &barrier);
      }
    }
    CHECK(received == targets);
  }
}

// Rank 0 answers four requests from each worker, in the order that they come.
ROW(app_master, kAll, 1, 20000) {
  fill(n);
  TIMED EACH(task, rank == 0 ? 4 * (ranks - 1) : 4) {
    MPI_Status status;
    if (rank == 0) {
      MPI_Recv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
      MPI_Send(out, n, MPI_DOUBLE, status.MPI_SOURCE, 0, WORLD);
    } else {
      MPI_Send(out, 1, MPI_DOUBLE, 0, task, WORLD);
      MPI_Recv(in, n, MPI_DOUBLE, 0, MPI_ANY_TAG, WORLD, &status);
    }
  }
  if (rank != 0) RECEIVED(n, value(0, i));
}

// A square matrix, of which each rank has `rows` rows and about n elements for each other rank.
ROW(app_transpose, kAll, 4, 100000) {
  int rows = 1;
  while ((rows + 1) * (rows + 1) <= n) ++rows;
  const int width = rows * ranks;
  MPI_Datatype block, sent, column, columns, awaited;
  MPI_Type_vector(rows, rows, width, MPI_DOUBLE, &block);
  MPI_Type_create_resized(keep(block), 0, rows * sizeof(double), &sent);
  MPI_Type_vector(rows, 1, width, MPI_DOUBLE, &column);
  MPI_Type_create_hvector(rows, 1, sizeof(double), keep(column), &columns);
  MPI_Type_create_resized(keep(columns), 0, rows * sizeof(double), &awaited);
  sent = keep(sent);
  awaited = keep(awaited);
  fill(rows * width);
  TIMED MPI_Alltoall(out, 1, sent, in, 1, awaited, WORLD);
  RECEIVED(rows * width, value(i % width / rows, i % rows * width + rank * rows + i / width));
}

// The counts are exchanged first, as in a sort or when particles move.
ROW(app_redistribute, kAll, 2, 50000) {
  ARRAY(int, sent, ranks);
  ARRAY(int, awaited, ranks);
  ARRAY(int, starts, ranks);
  EACH(to, ranks) sent[to] = 1 + (n - 1) / (1 + (rank + 2 * to) % 3), starts[to] = to * n;
  fill(ranks * n);
  TIMED {
    MPI_Alltoall(sent, 1, MPI_INT, awaited, 1, MPI_INT, WORLD);
    MPI_Alltoallv(out, sent, starts, MPI_DOUBLE, in, awaited, starts, MPI_DOUBLE, WORLD);
  }
  RECEIVED(ranks * n, i % n < awaited[i / n] ? value(i / n, rank * n + i % n) : 0);
}
