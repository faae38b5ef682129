// The constructors that take a list of blocks, and the life of a type.
#include "api/datatype.hpp"
#include "datatype/checked.hpp"
#include "datatype/construct.hpp"
#include "mpi/attributes/attributes.hpp"
#include "mpi/datatype/recorder.hpp"

namespace tern::mpi {
namespace {

// `length_of` gives each block's length, and displacements are in multiples of `unit` bytes.
template <class Lengths>
Ref<Datatype> make_indexed(const Datatype& type, Lengths length_of, Integers displacements,
                           Aint unit) {
  TypeBuilder builder;
  for (std::size_t i = 0; i < displacements.size(); ++i) {
    if (length_of(i) != 0) builder.add(type, length_of(i), checked_product(displacements[i], unit));
  }
  return builder.finish();
}

auto each_of(Integers lengths) {
  return [lengths](std::size_t block) { return lengths[block]; };
}

auto always(Count length) {
  return [length](std::size_t /*block*/) { return length; };
}

}  // namespace

void type_contiguous(Count count, Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  newtype = make_contiguous(count, oldtype);
  Recorder(MPI_COMBINER_CONTIGUOUS, large).count(count).attach(*newtype, oldtype);
}

void type_vector(Count count, Count blocklength, Count stride, Datatype& oldtype,
                 Ref<Datatype>& newtype, bool large) {
  const Aint byte_stride = count > 1 ? checked_product(stride, oldtype.extent) : 0;
  newtype = make_vector(count, blocklength, byte_stride, oldtype);
  Recorder(MPI_COMBINER_VECTOR, large)
      .count(count)
      .count(blocklength)
      .count(stride)
      .attach(*newtype, oldtype);
}

void type_create_hvector(Count count, Count blocklength, Count stride, Datatype& oldtype,
                         Ref<Datatype>& newtype, bool large) {
  newtype = make_vector(count, blocklength, stride, oldtype);
  Recorder(MPI_COMBINER_HVECTOR, large)
      .count(count)
      .count(blocklength)
      .address(stride)
      .attach(*newtype, oldtype);
}

void type_indexed(Count count, Integers blocklengths, Integers displacements, Datatype& oldtype,
                  Ref<Datatype>& newtype, bool large) {
  newtype = make_indexed(oldtype, each_of(blocklengths), displacements, oldtype.extent);
  Recorder(MPI_COMBINER_INDEXED, large)
      .count(count)
      .counts(blocklengths)
      .counts(displacements)
      .attach(*newtype, oldtype);
}

void type_create_hindexed(Count count, Integers blocklengths, Integers displacements,
                          Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  newtype = make_indexed(oldtype, each_of(blocklengths), displacements, 1);
  Recorder(MPI_COMBINER_HINDEXED, large)
      .count(count)
      .counts(blocklengths)
      .addresses(displacements)
      .attach(*newtype, oldtype);
}

void type_create_indexed_block(Count count, Count blocklength, Integers displacements,
                               Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  newtype = make_indexed(oldtype, always(blocklength), displacements, oldtype.extent);
  Recorder(MPI_COMBINER_INDEXED_BLOCK, large)
      .count(count)
      .count(blocklength)
      .counts(displacements)
      .attach(*newtype, oldtype);
}

void type_create_hindexed_block(Count count, Count blocklength, Integers displacements,
                                Datatype& oldtype, Ref<Datatype>& newtype, bool large) {
  newtype = make_indexed(oldtype, always(blocklength), displacements, 1);
  Recorder(MPI_COMBINER_HINDEXED_BLOCK, large)
      .count(count)
      .count(blocklength)
      .addresses(displacements)
      .attach(*newtype, oldtype);
}

void type_create_struct(Count count, Integers blocklengths, Integers displacements,
                        std::span<Datatype* const> types, Ref<Datatype>& newtype, bool large) {
  TypeBuilder builder;
  for (std::size_t i = 0; i < types.size(); ++i) {
    builder.add(*types[i], blocklengths[i], displacements[i]);
  }
  newtype = builder.finish();
  Recorder(MPI_COMBINER_STRUCT, large)
      .count(count)
      .counts(blocklengths)
      .addresses(displacements)
      .attach(*newtype, types);
}

void type_create_resized(Datatype& oldtype, Count lb, Count extent, Ref<Datatype>& newtype,
                         bool large) {
  newtype = make_resized(oldtype, lb, extent);
  Recorder(MPI_COMBINER_RESIZED, large).address(lb).address(extent).attach(*newtype, oldtype);
}

void type_dup(Datatype& oldtype, Ref<Datatype>& newtype) {
  newtype = make_contiguous(1, oldtype);
  newtype->committed = oldtype.committed;
  Recorder(MPI_COMBINER_DUP).attach(*newtype, oldtype);
  copy_attributes(oldtype, *newtype);
}

void type_commit(Datatype& datatype) { datatype.commit(); }

void type_free(Datatype& datatype) {
  // MPI_Type_get_contents may have given the user further handles to it.
  if (datatype.user_references == 1) delete_attributes(datatype);
}

}  // namespace tern::mpi
