// Making, committing and freeing datatypes; packing and unpacking; local reductions.

#include "wide.h"

// Blocks of doubles in ascending order, with gaps.
typedef struct {
  int* lengths;
  int* starts;
  MPI_Aint* addresses;
  int total;
  int end;
} Blocks;

// With a `length` of 0, each has from 1 to 4 doubles.
static Blocks draw_blocks(int n, int length) {
  Blocks blocks = {scratch(n * sizeof(int)), scratch(n * sizeof(int)),
                   scratch(n * sizeof(MPI_Aint))};
  EACH(i, n) {
    blocks.starts[i] = blocks.end + 1 + draw(4);
    blocks.addresses[i] = blocks.starts[i] * sizeof(double);
    blocks.lengths[i] = length != 0 ? length : 1 + draw(4);
    blocks.total += blocks.lengths[i];
    blocks.end = blocks.starts[i] + blocks.lengths[i];
  }
  return blocks;
}

static void commit_and_free(MPI_Datatype* type, int bytes) {
  int size;
  MPI_Type_commit(type);
  MPI_Type_size(*type, &size);
  CHECK(size == bytes);
  MPI_Type_free(type);
}

#define TIME_MAKING(doubles, constructor, ...) \
  TIMED {                                      \
    MPI_Datatype made;                         \
    constructor(__VA_ARGS__, &made);           \
    commit_and_free(&made, 8 * (doubles));     \
  }

ROW(type_contiguous, kLocal, 2, 1000000) { TIME_MAKING(n, MPI_Type_contiguous, n, MPI_DOUBLE); }
ROW(type_vector, kLocal, 2, 1000000) { TIME_MAKING(2 * n, MPI_Type_vector, n, 2, 5, MPI_DOUBLE); }
ROW(type_resized, kLocal, 1, 1) { TIME_MAKING(1, MPI_Type_create_resized, MPI_DOUBLE, 0, 24); }

ROW(type_indexed, kLocal, 2, 50000) {
  const Blocks b = draw_blocks(n, 0);
  TIME_MAKING(b.total, MPI_Type_indexed, n, b.lengths, b.starts, MPI_DOUBLE);
}

ROW(type_hindexed, kLocal, 2, 50000) {
  const Blocks b = draw_blocks(n, 0);
  TIME_MAKING(b.total, MPI_Type_create_hindexed, n, b.lengths, b.addresses, MPI_DOUBLE);
}

ROW(type_indexed_block, kLocal, 2, 50000) {
  const Blocks b = draw_blocks(n, 3);
  TIME_MAKING(b.total, MPI_Type_create_indexed_block, n, 3, b.starts, MPI_DOUBLE);
}

ROW(type_struct, kLocal, 2, 2000) {
  const Blocks b = draw_blocks(n, 0);
  ARRAY(MPI_Datatype, types, n);
  EACH(i, n) types[i] = draw(2) ? MPI_DOUBLE : MPI_INT64_T;
  TIME_MAKING(b.total, MPI_Type_create_struct, n, b.lengths, b.addresses, types);
}

ROW(type_subarray, kLocal, 2, 400) {
  const int sizes[] = {n + 2, n + 2, n + 2}, part[] = {n, 2, n}, starts[] = {1, 1, 1};
  TIME_MAKING(2 * n * n, MPI_Type_create_subarray, 3, sizes, part, starts, MPI_ORDER_C, MPI_DOUBLE);
}

ROW(type_darray, kLocal, 2, 1000) {
  const int sizes[] = {4 * n, 4 * n}, ways[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
  const int lengths[] = {2, MPI_DISTRIBUTE_DFLT_DARG}, grid[] = {2, 2};
  TIME_MAKING(4 * n * n, MPI_Type_create_darray, 4, 1, 2, sizes, ways, lengths, grid, MPI_ORDER_C,
              MPI_DOUBLE);
}

static MPI_Datatype indexed(int n, Blocks blocks) {
  MPI_Datatype type;
  MPI_Type_indexed(n, blocks.lengths, blocks.starts, MPI_DOUBLE, &type);
  return keep(type);
}

ROW(type_dup, kLocal, 2, 5000) {
  const Blocks b = draw_blocks(n, 0);
  const MPI_Datatype type = indexed(n, b);
  TIME_MAKING(b.total, MPI_Type_dup, type);
}

ROW(type_many, kLocal, 2, 10000) {
  ARRAY(MPI_Datatype, types, n);
  TIMED {
    EACH(i, n) MPI_Type_vector(2 + i, 1, 3, MPI_DOUBLE, &types[i]);
    EACH(i, n) commit_and_free(&types[i], 8 * (2 + i));
  }
}

ROW(type_queries, kLocal, 1, 1) {
  const MPI_Datatype face = face_of_cube(4, 1, 0);
  MPI_Aint lower, extent, true_extent;
  int size, packed;
  TIMED {
    MPI_Type_size(face, &size);
    MPI_Type_get_extent(face, &lower, &extent);
    MPI_Type_get_true_extent(face, &lower, &true_extent);
    MPI_Pack_size(1, face, WORLD, &packed);
  }
  CHECK(size == 128 && packed >= size && extent == 512 && true_extent == 416);
}

ROW(type_contents, kLocal, 2, 5000) {
  const Blocks b = draw_blocks(n, 0);
  MPI_Datatype type = indexed(n, b), old;
  ARRAY(int, integers, 2 * n + 1);
  int counts[3], combiner;
  TIMED {
    MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    MPI_Type_get_contents(type, counts[0], 0, 1, integers, b.addresses, &old);
  }
  CHECK(old == MPI_DOUBLE && memcmp(integers + 1 + n, b.starts, n * sizeof(int)) == 0);
}

ROW(type_counts, kLocal, 1, 1) {
  const MPI_Datatype face = face_of_cube(4, 1, 0);
  MPI_Status status = {0};
  int count, elements;
  MPI_Status_set_elements(&status, MPI_DOUBLE, 48);
  TIMED {
    MPI_Get_count(&status, face, &count);
    MPI_Get_elements(&status, face, &elements);
  }
  CHECK(count == 3 && elements == 48);
}

// `count` of a type that picks `total` of the first `span` doubles; `places` says which.
typedef struct {
  MPI_Datatype type;
  int count;
  int total;
  long span;
  long* places;
} Shape;

#define SHAPE(type, count, total, span, place)                                     \
  const Shape shape = {type, count, total, span, scratch((total) * sizeof(long))}; \
  EACH(i, total) shape.places[i] = place;                                          \
  return shape

static void time_packing(Shape shape) {
  fill(shape.span);
  TIMED MPI_Pack(out, shape.count, shape.type, in, kBufferBytes, &(int){0}, WORLD);
  RECEIVED(shape.total, value(0, shape.places[i]));
}

static void time_unpacking(Shape shape) {
  fill(shape.span);
  TIMED MPI_Unpack(out, kBufferBytes, &(int){0}, in, shape.count, shape.type, WORLD);
  EACH(i, shape.total) CHECK(in[shape.places[i]] == value(0, i));
}

static Shape bytes(int n) { SHAPE(MPI_BYTE, n, n / 8, n / 8 + 1, i); }

static Shape strided(int n, int length) {
  MPI_Datatype type;
  const int stride = length + 1 + draw(4);
  MPI_Type_vector(n, length, stride, MPI_DOUBLE, &type);
  SHAPE(keep(type), 1, n * length, (long)n * stride, i / length * stride + i % length);
}

static Shape listed(int n, int length) {
  const Blocks b = draw_blocks(n, length);
  const Shape shape = {indexed(n, b), 1, b.total, b.end, scratch(b.total * sizeof(long))};
  long* place = shape.places;
  EACH(i, n) EACH(j, b.lengths[i])* place++ = b.starts[i] + j;
  return shape;
}

// Of each particle's nine numbers, the position, the charge and the identity.
static Shape particles(int n) {
  const int lengths[] = {3, 1, 1}, places[] = {0, 1, 2, 6, 8};
  const MPI_Aint addresses[] = {0, 48, 64};
  MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE, MPI_INT64_T}, type;
  MPI_Type_create_struct(3, lengths, addresses, types, &type);
  SHAPE(keep(type), n, 5 * n, 9L * n, i / 5 * 9 + places[i % 5]);
}

static Shape face(int n, int axis) {
  SHAPE(face_of_cube(n, axis, 1), 1, n * n, (long)n * n * n, index_in_face(n, axis, 1, i));
}

static Shape columns(int n) {
  MPI_Datatype column, type;
  MPI_Type_vector(n, 1, n, MPI_DOUBLE, &column);
  MPI_Type_create_resized(keep(column), 0, sizeof(double), &type);
  SHAPE(keep(type), n, n * n, (long)n * n, i % n * n + i / n);
}

ROW(pack_bytes, kLocal, 8, 4000000, memcpy) { time_packing(bytes(n)); }
ROW(pack_vector, kLocal, 2, 200000) { time_packing(strided(n, 1)); }
ROW(pack_rows, kLocal, 2, 10000) { time_packing(strided(n, 2 + draw(40))); }
ROW(pack_indexed, kLocal, 2, 50000) { time_packing(listed(n, 0)); }
ROW(pack_indexed_block, kLocal, 2, 50000) { time_packing(listed(n, 1 + draw(3))); }
ROW(pack_structs, kLocal, 2, 50000) { time_packing(particles(n)); }
ROW(pack_face_y, kLocal, 4, 100) { time_packing(face(n, 1)); }
ROW(pack_face_z, kLocal, 4, 100) { time_packing(face(n, 2)); }
ROW(pack_transpose, kLocal, 4, 600) { time_packing(columns(n)); }
ROW(unpack_bytes, kLocal, 8, 4000000, memcpy) { time_unpacking(bytes(n)); }
ROW(unpack_vector, kLocal, 2, 200000) { time_unpacking(strided(n, 1)); }
ROW(unpack_rows, kLocal, 2, 10000) { time_unpacking(strided(n, 2 + draw(40))); }
ROW(unpack_indexed, kLocal, 2, 50000) { time_unpacking(listed(n, 0)); }
ROW(unpack_indexed_block, kLocal, 2, 50000) { time_unpacking(listed(n, 1 + draw(3))); }
ROW(unpack_structs, kLocal, 2, 50000) { time_unpacking(particles(n)); }
ROW(unpack_face_y, kLocal, 4, 100) { time_unpacking(face(n, 1)); }
ROW(unpack_face_z, kLocal, 4, 100) { time_unpacking(face(n, 2)); }
ROW(unpack_transpose, kLocal, 4, 600) { time_unpacking(columns(n)); }

ROW(pack_scalars, kLocal, 2, 1000) {
  ARRAY(double, packed, n);
  fill(n);
  TIMED {
    int written = 0, read = 0;
    EACH(i, n) MPI_Pack(out + i, 1, MPI_DOUBLE, packed, 8 * n, &written, WORLD);
    EACH(i, n) MPI_Unpack(packed, 8 * n, &read, in + i, 1, MPI_DOUBLE, WORLD);
  }
  RECEIVED(n, value(0, i));
}

ROW(pack_external, kLocal, 1, 100000) {
  ARRAY(double, packed, n);
  fill(n);
  TIMED {
    MPI_Pack_external("external32", out, n, MPI_DOUBLE, packed, 8 * n, &(MPI_Aint){0});
    MPI_Unpack_external("external32", packed, 8 * n, &(MPI_Aint){0}, in, n, MPI_DOUBLE);
  }
  RECEIVED(n, value(0, i));
}

static void take_larger(void* from, void* to, int* count, MPI_Datatype* type) {
  (void)type;
  const double* const a = from;
  double* const b = to;
  EACH(i, *count) b[i] = a[i] > b[i] ? a[i] : b[i];
}

ROW(op_create, kLocal, 1, 1) {
  TIMED {
    MPI_Op op;
    int commutes;
    MPI_Op_create(take_larger, 1, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK(commutes);
    MPI_Op_free(&op);
  }
}

ROW(op_sum, kLocal, 1, 200000) {
  long calls = 0;
  fill(n);
  TIMED calls += MPI_Reduce_local(out, in, n, MPI_DOUBLE, MPI_SUM) == MPI_SUCCESS;
  RECEIVED(n, calls * value(0, i));
}

ROW(op_maxloc, kLocal, 1, 100000) {
  fill(2 * n);
  TIMED MPI_Reduce_local(out, in, n, MPI_DOUBLE_INT, MPI_MAXLOC);
  EACH(i, n) CHECK(in[2 * i] == out[2 * i]);
}

ROW(op_user, kLocal, 1, 100) {
  MPI_Op op;
  MPI_Op_create(take_larger, 1, &op);
  fill(n);
  TIMED MPI_Reduce_local(out, in, n, MPI_DOUBLE, op);
  RECEIVED(n, value(0, i));
  MPI_Op_free(&op);
}
