// The predefined types that are found by description: by Fortran's kinds, by size, or as a pair.
#include <array>
#include <map>
#include <tuple>

#include "api/datatype.hpp"
#include "datatype/construct.hpp"
#include "mpi/datatype/recorder.hpp"

namespace tern::mpi {
namespace {

// gfortran's kinds, in the order in which it selects them.
struct RealKind {
  int precision;
  int range;
  MPI_Datatype real;
  MPI_Datatype complex;
};

constexpr std::array<RealKind, 4> kRealKinds{{
    {6, 37, MPI_REAL4, MPI_COMPLEX8},
    {15, 307, MPI_REAL8, MPI_COMPLEX16},
    {18, 4931, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
    {33, 4931, MPI_REAL16, MPI_COMPLEX32},
}};

struct IntegerKind {
  int range;
  MPI_Datatype type;
};

constexpr std::array<IntegerKind, 5> kIntegerKinds{{{2, MPI_INTEGER1},
                                                    {4, MPI_INTEGER2},
                                                    {9, MPI_INTEGER4},
                                                    {18, MPI_INTEGER8},
                                                    {38, MPI_INTEGER16}}};

const RealKind& real_kind(int precision, int range) {
  if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED) {
    fail(MPI_ERR_ARG, "p and r are both MPI_UNDEFINED; give at least one");
  }
  for (const RealKind& kind : kRealKinds) {
    if (precision <= kind.precision && range <= kind.range) return kind;
  }
  fail(MPI_ERR_ARG, "no kind has precision {} and range {}; the limits are {} and {}", precision,
       range, kRealKinds.back().precision, kRealKinds.back().range);
}

// These types are predefined, though they have no names: one for each combiner and pair of
// arguments, for good. `make` may give null.
template <class Make>
Datatype* kept_type(const std::tuple<int, int, int>& key, const Make& make) {
  static auto& made = *new std::map<std::tuple<int, int, int>, Ref<Datatype>>;
  if (const auto known = made.find(key); known != made.end()) return known->second.get();
  const Ref<Datatype> type = make();
  if (!type) return nullptr;
  const MPI_Datatype handle = type->handle();
  made.emplace(key, type);
  type->commit();
  type->predefine(handle);
  return type.get();
}

Datatype* unnamed_type(int combiner, int precision, int range, MPI_Datatype kind) {
  return kept_type({combiner, precision, range}, [&] {
    Ref<Datatype> type = make_contiguous(1, Datatype::predefined(kind));
    Recorder recorder(*type, combiner);
    if (combiner != MPI_COMBINER_F90_INTEGER) recorder.integer(precision);
    recorder.integer(range);
    return type;
  });
}

std::vector<MPI_Datatype> sized_types(int typeclass) {
  switch (typeclass) {
    case MPI_TYPECLASS_INTEGER:
      return {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16};
    case MPI_TYPECLASS_REAL:
      return {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16};
    case MPI_TYPECLASS_COMPLEX:
      return {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32};
    default:
      fail(MPI_ERR_ARG, "typeclass is {}; use MPI_TYPECLASS_INTEGER, _REAL or _COMPLEX", typeclass);
  }
}

}  // namespace

void type_create_f90_integer(int r, Ref<Datatype>& newtype) {
  for (const IntegerKind& kind : kIntegerKinds) {
    if (r <= kind.range) {
      newtype = unnamed_type(MPI_COMBINER_F90_INTEGER, 0, r, kind.type);
      return;
    }
  }
  fail(MPI_ERR_ARG, "no integer kind has range {}; the limit is {}", r, kIntegerKinds.back().range);
}

void type_create_f90_real(int p, int r, Ref<Datatype>& newtype) {
  newtype = unnamed_type(MPI_COMBINER_F90_REAL, p, r, real_kind(p, r).real);
}

void type_create_f90_complex(int p, int r, Ref<Datatype>& newtype) {
  newtype = unnamed_type(MPI_COMBINER_F90_COMPLEX, p, r, real_kind(p, r).complex);
}

void type_match_size(int typeclass, int size, Ref<Datatype>& datatype) {
  const std::vector<MPI_Datatype> candidates = sized_types(typeclass);
  for (const MPI_Datatype candidate : candidates) {
    datatype = &Datatype::predefined(candidate);
    if (datatype->size == size) return;
  }
  fail(MPI_ERR_ARG, "size is {}; types of that class have a power of two from {} to {} bytes", size,
       Datatype::predefined(candidates.front()).size, datatype->size);
}

void type_get_value_index(Datatype& value_type, Datatype& index_type, Ref<Datatype>& pair_type) {
  pair_type = Datatype::find(find_pair_type(value_type.handle(), index_type.handle()));
  if (pair_type) return;
  pair_type = kept_type({MPI_COMBINER_VALUE_INDEX, value_type.handle(), index_type.handle()}, [&] {
    Ref<Datatype> type = make_unnamed_pair(value_type, index_type);
    if (type)
      Recorder(*type, MPI_COMBINER_VALUE_INDEX).finish(std::array{&value_type, &index_type});
    return type;
  });
}

}  // namespace tern::mpi
