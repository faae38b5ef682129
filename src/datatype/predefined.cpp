// The predefined datatypes and operations. They live as long as the process.
#include <algorithm>
#include <initializer_list>

#include "datatype/construct.hpp"
#include "datatype/op.hpp"

namespace tern {
namespace {

#define NAMED(constant) constant, #constant

struct ScalarRow {
  MPI_Datatype handle;
  const char* name;
  Family family;
  Format format;
  Count external_size = 0;  // where external32's differs from the machine's
};

constexpr std::initializer_list<ScalarRow> kScalars = {
    {NAMED(MPI_CHAR), Family::integer, Format::int8},
    {NAMED(MPI_SIGNED_CHAR), Family::integer, Format::int8},
    {NAMED(MPI_UNSIGNED_CHAR), Family::integer, Format::uint8},
    {NAMED(MPI_WCHAR), Family::none, Format::uint32, 2},
    {NAMED(MPI_SHORT), Family::integer, Format::int16},
    {NAMED(MPI_UNSIGNED_SHORT), Family::integer, Format::uint16},
    {NAMED(MPI_INT), Family::integer, Format::int32},
    {NAMED(MPI_UNSIGNED), Family::integer, Format::uint32},
    {NAMED(MPI_LONG), Family::integer, Format::int64, 4},
    {NAMED(MPI_UNSIGNED_LONG), Family::integer, Format::uint64, 4},
    {NAMED(MPI_LONG_LONG_INT), Family::integer, Format::int64},
    {NAMED(MPI_UNSIGNED_LONG_LONG), Family::integer, Format::uint64},
    {NAMED(MPI_INT8_T), Family::integer, Format::int8},
    {NAMED(MPI_INT16_T), Family::integer, Format::int16},
    {NAMED(MPI_INT32_T), Family::integer, Format::int32},
    {NAMED(MPI_INT64_T), Family::integer, Format::int64},
    {NAMED(MPI_UINT8_T), Family::integer, Format::uint8},
    {NAMED(MPI_UINT16_T), Family::integer, Format::uint16},
    {NAMED(MPI_UINT32_T), Family::integer, Format::uint32},
    {NAMED(MPI_UINT64_T), Family::integer, Format::uint64},
    {NAMED(MPI_AINT), Family::integer, Format::int64},
    {NAMED(MPI_COUNT), Family::integer, Format::int64},
    {NAMED(MPI_OFFSET), Family::integer, Format::int64},
    {NAMED(MPIX_C_FLOAT16), Family::floating, Format::binary16},
    {NAMED(MPI_FLOAT), Family::floating, Format::binary32},
    {NAMED(MPI_DOUBLE), Family::floating, Format::binary64},
    {NAMED(MPI_LONG_DOUBLE), Family::floating, Format::long_double},
    {NAMED(MPI_C_BOOL), Family::logical, Format::uint8},
    {NAMED(MPI_C_COMPLEX), Family::complex, Format::binary32},
    {NAMED(MPI_C_DOUBLE_COMPLEX), Family::complex, Format::binary64},
    {NAMED(MPI_C_LONG_DOUBLE_COMPLEX), Family::complex, Format::long_double},
    {NAMED(MPI_CXX_BOOL), Family::logical, Format::uint8},
    {NAMED(MPI_CXX_FLOAT_COMPLEX), Family::complex, Format::binary32},
    {NAMED(MPI_CXX_DOUBLE_COMPLEX), Family::complex, Format::binary64},
    {NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX), Family::complex, Format::long_double},
    {NAMED(MPI_BYTE), Family::byte, Format::uint8},
    {NAMED(MPI_PACKED), Family::none, Format::uint8},
    {NAMED(MPI_CHARACTER), Family::integer, Format::int8},
    {NAMED(MPI_LOGICAL), Family::logical, Format::uint32},
    {NAMED(MPI_LOGICAL1), Family::logical, Format::uint8},
    {NAMED(MPI_LOGICAL2), Family::logical, Format::uint16},
    {NAMED(MPI_LOGICAL4), Family::logical, Format::uint32},
    {NAMED(MPI_LOGICAL8), Family::logical, Format::uint64},
    {NAMED(MPI_LOGICAL16), Family::logical, Format::int128},
    {NAMED(MPI_INTEGER), Family::integer, Format::int32},
    {NAMED(MPI_INTEGER1), Family::integer, Format::int8},
    {NAMED(MPI_INTEGER2), Family::integer, Format::int16},
    {NAMED(MPI_INTEGER4), Family::integer, Format::int32},
    {NAMED(MPI_INTEGER8), Family::integer, Format::int64},
    {NAMED(MPI_INTEGER16), Family::integer, Format::int128},
    {NAMED(MPI_REAL), Family::floating, Format::binary32},
    {NAMED(MPI_REAL2), Family::floating, Format::binary16},
    {NAMED(MPI_REAL4), Family::floating, Format::binary32},
    {NAMED(MPI_REAL8), Family::floating, Format::binary64},
    {NAMED(MPI_REAL16), Family::floating, Format::binary128},
    {NAMED(MPI_DOUBLE_PRECISION), Family::floating, Format::binary64},
    {NAMED(MPI_COMPLEX), Family::complex, Format::binary32},
    {NAMED(MPI_COMPLEX4), Family::complex, Format::binary16},
    {NAMED(MPI_COMPLEX8), Family::complex, Format::binary32},
    {NAMED(MPI_COMPLEX16), Family::complex, Format::binary64},
    {NAMED(MPI_COMPLEX32), Family::complex, Format::binary128},
    {NAMED(MPI_DOUBLE_COMPLEX), Family::complex, Format::binary64},
};

struct PairRow {
  MPI_Datatype handle;
  const char* name;
  MPI_Datatype value;
  MPI_Datatype index;
};

constexpr std::initializer_list<PairRow> kPairs = {
    {NAMED(MPI_2INT), MPI_INT, MPI_INT},
    {NAMED(MPI_SHORT_INT), MPI_SHORT, MPI_INT},
    {NAMED(MPI_LONG_INT), MPI_LONG, MPI_INT},
    {NAMED(MPI_FLOAT_INT), MPI_FLOAT, MPI_INT},
    {NAMED(MPI_DOUBLE_INT), MPI_DOUBLE, MPI_INT},
    {NAMED(MPI_LONG_DOUBLE_INT), MPI_LONG_DOUBLE, MPI_INT},
    {NAMED(MPI_2INTEGER), MPI_INTEGER, MPI_INTEGER},
    {NAMED(MPI_2REAL), MPI_REAL, MPI_REAL},
    {NAMED(MPI_2DOUBLE_PRECISION), MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION},
};

struct OpRow {
  MPI_Op handle;
  const char* name;
};

constexpr std::initializer_list<OpRow> kOps = {
    {NAMED(MPI_MAX)},     {NAMED(MPI_MIN)},   {NAMED(MPI_SUM)},    {NAMED(MPI_PROD)},
    {NAMED(MPI_LAND)},    {NAMED(MPI_BAND)},  {NAMED(MPI_LOR)},    {NAMED(MPI_BOR)},
    {NAMED(MPI_LXOR)},    {NAMED(MPI_BXOR)},  {NAMED(MPI_MINLOC)}, {NAMED(MPI_MAXLOC)},
    {NAMED(MPI_REPLACE)}, {NAMED(MPI_NO_OP)},
};

static_assert(kScalars.size() + kPairs.size() <= kMostNamedTypes && kMostPredefinedTypes <= 256);

Datatype& publish(const Ref<Datatype>& type, MPI_Datatype handle, const char* name) {
  type->retain();
  type->predefine(handle);
  type->name = name;
  type->commit();
  return *type;
}

void set_scalar(Datatype& type, Scalar scalar) noexcept {
  type.basic = &type;
  type.scalar = scalar;
  for (const OpRow& row : kOps) Op::predefined(row.handle).learn(scalar);
}

void define_scalar(const ScalarRow& row, std::uint8_t number) {
  Datatype& type = publish(make_ref<Datatype>(), row.handle, row.name);
  type.size = (row.handle >> 8) & 0xff;  // the ABI puts it in the handle
  type.extent = type.size;
  type.true_extent = type.size;
  type.alignment = row.family == Family::complex ? type.size / 2 : type.size;
  type.layout = Layout::run(0, type.size);
  set_scalar(type, {row.family, row.format, {}, number});
  type.elements = 1;
  type.external_size = row.external_size != 0 ? row.external_size : type.size;
}

// As a C structure lays it out.
Ref<Datatype> make_pair_type(const Datatype& value, const Datatype& index, std::uint8_t number) {
  TypeBuilder builder;
  builder.add(value, 1, 0);
  builder.add(index, 1, std::max(value.size, index.alignment));
  Ref<Datatype> type = builder.finish();
  set_scalar(*type, {Family::pair, value.basic->scalar.format, index.basic->scalar.format, number});
  return type;
}

void define_pair(const PairRow& row, std::uint8_t number) {
  publish(make_pair_type(Datatype::predefined(row.value), Datatype::predefined(row.index), number),
          row.handle, row.name);
}

Scalar scalar_of(const Datatype& type) noexcept {
  return type.is_predefined() && type.basic != nullptr ? type.basic->scalar : Scalar{};
}

}  // namespace

void define_datatypes() {
  if (Datatype::find(MPI_BYTE) != nullptr) return;
  for (const OpRow& row : kOps) {
    if (Op::find(row.handle) == nullptr) make_ref<Op>(row.handle, row.name)->retain();
  }
  std::uint8_t number = 0;
  for (const ScalarRow& row : kScalars) define_scalar(row, number++);
  for (const PairRow& row : kPairs) define_pair(row, number++);
  publish(make_ref<Datatype>(), NAMED(MPI_LB)).lower_bound_is_set = true;
  publish(make_ref<Datatype>(), NAMED(MPI_UB)).upper_bound_is_set = true;
}

MPI_Datatype find_pair_type(MPI_Datatype value, MPI_Datatype index) noexcept {
  for (const PairRow& row : kPairs) {
    if (row.value == value && row.index == index) return row.handle;
  }
  return MPI_DATATYPE_NULL;
}

Ref<Datatype> make_unnamed_pair(const Datatype& value, const Datatype& index) {
  const Scalar first = scalar_of(value);
  const Scalar second = scalar_of(index);
  const bool ordered = first.family == Family::integer || first.family == Family::floating;
  if (!ordered || second.family != Family::integer) return nullptr;
  const int formats =
      static_cast<int>(first.format) * kIntegerFormats + static_cast<int>(second.format);
  return make_pair_type(value, index, kMostNamedTypes + formats);
}

}  // namespace tern
