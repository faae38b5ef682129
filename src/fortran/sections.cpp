#include "fortran/sections.hpp"

#include "fortran/sentinels.hpp"

namespace tern::fortran {
namespace {

int new_error(int error_class, const char* text) {
  int code = error_class;
  PMPI_Add_error_code(error_class, &code);
  PMPI_Add_error_string(code, text);
  return code;
}

}  // namespace

Sections::Sections() = default;

Sections::~Sections() {
  for (const Copy& copy : copies_) copy.write_back();
  for (MPI_Datatype& type : types_) PMPI_Type_free(&type);
}

void* Sections::copied(const Descriptor& array, Use use) {
  ArrayLayout layout(array);
  if (layout.contiguous()) return buffer_at(array.base);
  return copies_.emplace_back(std::move(layout), use).data();
}

bool Sections::describe(const Descriptor& array, Message& message) {
  const ArrayLayout layout(array);
  // The call itself reports a bad count or datatype.
  if (layout.contiguous() || message.count <= 0 || message.type == MPI_DATATYPE_NULL) return true;
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  MPI_Count first = 0;
  MPI_Count reach = 0;
  if (PMPI_Type_get_extent_c(message.type, &lower, &extent) != MPI_SUCCESS) return true;
  PMPI_Type_get_true_extent_c(message.type, &first, &reach);
  if (reach == 0) return true;
  if (extent <= 0 || first < 0) return false;

  const MPI_Count spare = layout.bytes() - first - reach;
  if (spare < 0 || message.count - 1 > spare / extent) {
    static const int kTooShort =
        new_error(MPI_ERR_COUNT,
                  "the array section is too small for this count and datatype; lower the count");
    refusal_ = kTooShort;
    return true;
  }
  if (first + reach + (message.count - 1) * extent <= layout.run()) return true;
  if (first + reach > extent || layout.run() % extent != 0) return false;
  message.type = types_.emplace_back(layout.datatype(message.count, message.type, extent));
  message.count = 1;
  return true;
}

Message Sections::described(const Descriptor& array, MPI_Count count, MPI_Datatype type) {
  Message message{buffer_at(array.base), count, type};
  if (!describe(array, message)) {
    static const int kStraddles =
        new_error(MPI_ERR_BUFFER,
                  "in this call, an item of the datatype cannot span a gap in the array section; "
                  "pass a contiguous array, or count single elements");
    refusal_ = kStraddles;
  }
  return message;
}

Message Sections::described_or_copied(const Descriptor& array, MPI_Count count, MPI_Datatype type,
                                      Use use) {
  Message message{buffer_at(array.base), count, type};
  if (!describe(array, message)) message.address = copied(array, use);
  return message;
}

void* Sections::contiguous(const Descriptor& array) {
  if (!ArrayLayout(array).contiguous()) {
    static const int kHasGaps =
        new_error(MPI_ERR_BUFFER,
                  "this call cannot take an array section with gaps; pass a contiguous array");
    refusal_ = kHasGaps;
  }
  return buffer_at(array.base);
}

void Sections::give_to(MPI_Request request, int code) {
  if (code != MPI_SUCCESS || copies_.empty()) return;
  keep_copies(request, std::move(copies_));
  copies_.clear();
}

}  // namespace tern::fortran
