// MPI 5.0's questions about the ABI. Fortran's datatypes have gfortran's sizes and truth values,
// fixed when the library is built, so the calls that would set them are refused.
#include <bit>
#include <cstring>

#include "api/interop.hpp"
#include "comm/info.hpp"

namespace tern::mpi {
namespace {

void set_size(Info& info, std::string_view type, std::size_t bytes) {
  info.set(fmt::format("mpi_{}_size", type), std::to_string(bytes));
}

void check_booleans(int logical_size, const void* logical_true, const void* logical_false) {
  if (logical_size > 16 || logical_size < 1 || !std::has_single_bit<unsigned>(logical_size)) {
    fail(MPI_ERR_ARG, "logical_size is {}, but must be 1, 2, 4, 8 or 16", logical_size);
  }
  check_pointer(logical_true, "logical_true");
  check_pointer(logical_false, "logical_false");
}

}  // namespace

// This is how a library says that it does not have the standard ABI.
void abi_get_version(int& abi_major, int& abi_minor) { abi_major = abi_minor = -1; }

void abi_get_info(Ref<Info>& info) {
  info = make_ref<Info>();
  set_size(*info, "aint", sizeof(MPI_Aint));
  set_size(*info, "count", sizeof(MPI_Count));
  set_size(*info, "offset", sizeof(MPI_Offset));
}

void abi_get_fortran_info(Ref<Info>& info) {
  info = make_ref<Info>();
  set_size(*info, "logical", sizeof(MPI_Fint));
  set_size(*info, "integer", sizeof(MPI_Fint));
  set_size(*info, "real", sizeof(float));
  set_size(*info, "double_precision", sizeof(double));
  for (const char* type :
       {"logical1", "logical2", "logical4", "logical8", "logical16", "integer1", "integer2",
        "integer4", "integer8", "integer16", "real2", "real4", "real8", "real16", "complex4",
        "complex8", "complex16", "complex32", "double_complex"}) {
    info->set(fmt::format("mpi_{}_supported", type), "true");
  }
}

void abi_set_fortran_info(Info& /*info*/) {
  fail(MPI_ERR_ABI, "Fortran's types are already set; read them with MPI_Abi_get_fortran_info");
}

void abi_get_fortran_booleans(int logical_size, void* logical_true, void* logical_false,
                              bool& is_set) {
  check_booleans(logical_size, logical_true, logical_false);
  std::memset(logical_false, 0, logical_size);
  std::memset(logical_true, 0, logical_size);
  const int lowest_byte = std::endian::native == std::endian::little ? 0 : logical_size - 1;
  static_cast<char*>(logical_true)[lowest_byte] = 1;
  is_set = true;
}

void abi_set_fortran_booleans(int logical_size, void* logical_true, void* logical_false) {
  check_booleans(logical_size, logical_true, logical_false);
  fail(MPI_ERR_ABI,
       "Fortran's truth values are already set; read them with MPI_Abi_get_fortran_booleans");
}

}  // namespace tern::mpi
