// The constructors that take a list of blocks, and the life of a type.
#include "api/datatype.hpp"
#include "datatype/checked.hpp"
#include "datatype/construct.hpp"
#include "mpi/attributes/attributes.hpp"
#include "mpi/datatype/recorder.hpp"

namespace tern::mpi {
namespace {

Ref<Datatype> make_indexed(const Datatype& type, Integers lengths, Integers displacements,
                           Aint unit) {
  TypeBuilder builder;
  builder.add_list(type, lengths, displacements, unit);
  return builder.finish();
}

}  // namespace

void type_contiguous(Count count, Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  newtype = make_contiguous(count, oldtype);
  Recorder(*newtype, MPI_COMBINER_CONTIGUOUS, large).count(count).finish(oldtype);
}

void type_vector(Count count, Count blocklength, Count stride, Datatype& oldtype,
                 Ref<Datatype>& newtype, bool large) {
  const Aint byte_stride = count > 1 ? checked_product(stride, oldtype.extent) : 0;
  newtype = make_vector(count, blocklength, byte_stride, oldtype);
  Recorder(*newtype, MPI_COMBINER_VECTOR, large)
      .count(count)
      .count(blocklength)
      .count(stride)
      .finish(oldtype);
}

void type_create_hvector(Count count, Count blocklength, Count stride, Datatype& oldtype,
                         Ref<Datatype>& newtype, bool large) {
  newtype = make_vector(count, blocklength, stride, oldtype);
  Recorder(*newtype, MPI_COMBINER_HVECTOR, large)
      .count(count)
      .count(blocklength)
      .address(stride)
      .finish(oldtype);
}

void type_indexed(Count count, Integers blocklengths, Integers displacements, Datatype& oldtype,
                  Ref<Datatype>& newtype, bool large) {
  newtype = make_indexed(oldtype, blocklengths, displacements, oldtype.extent);
  Recorder(*newtype, MPI_COMBINER_INDEXED, large)
      .count(count)
      .counts(blocklengths)
      .counts(displacements)
      .finish(oldtype);
}

void type_create_hindexed(Count count, Integers blocklengths, Integers displacements,
                          Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  newtype = make_indexed(oldtype, blocklengths, displacements, 1);
  Recorder(*newtype, MPI_COMBINER_HINDEXED, large)
      .count(count)
      .counts(blocklengths)
      .addresses(displacements)
      .finish(oldtype);
}

void type_create_indexed_block(Count count, Count blocklength, Integers displacements,
                               Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  newtype = make_indexed(oldtype, Integers(&blocklength, 1), displacements, oldtype.extent);
  Recorder(*newtype, MPI_COMBINER_INDEXED_BLOCK, large)
      .count(count)
      .count(blocklength)
      .counts(displacements)
      .finish(oldtype);
}

void type_create_hindexed_block(Count count, Count blocklength, Integers displacements,
                                Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  newtype = make_indexed(oldtype, Integers(&blocklength, 1), displacements, 1);
  Recorder(*newtype, MPI_COMBINER_HINDEXED_BLOCK, large)
      .count(count)
      .count(blocklength)
      .addresses(displacements)
      .finish(oldtype);
}

void type_create_struct(Count count, Integers blocklengths, Integers displacements,
                        std::span<Datatype* const> types, Ref<Datatype>& newtype, bool large) {
  TypeBuilder builder;
  builder.add_struct(types, blocklengths, displacements);
  newtype = builder.finish();
  Recorder(*newtype, MPI_COMBINER_STRUCT, large)
      .count(count)
      .counts(blocklengths)
      .addresses(displacements)
      .finish(types);
}

void type_create_resized(Datatype& oldtype, Count lb, Count extent, Ref<Datatype>& newtype,
                         bool large) {
  newtype = make_resized(oldtype, lb, extent);
  Recorder(*newtype, MPI_COMBINER_RESIZED, large).address(lb).address(extent).finish(oldtype);
}

void type_dup(Datatype& oldtype, Ref<Datatype>& newtype) {
  newtype = make_contiguous(1, oldtype);
  newtype->committed = oldtype.committed;
  Recorder(*newtype, MPI_COMBINER_DUP).finish(oldtype);
  copy_attributes(oldtype, *newtype);
}

void type_commit(Datatype& datatype) { datatype.commit(); }

void type_free(Datatype& datatype) {
  // MPI_Type_get_contents may have given the user further handles to it.
  if (datatype.user_references == 1) delete_attributes(datatype);
}

}  // namespace tern::mpi
