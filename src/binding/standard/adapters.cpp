#include "binding/standard/adapters.hpp"

#include <cstring>

#include "binding/standard/values.hpp"
#include "config.h"
#include "mpi/arguments/abi_traits.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::standard {
namespace {

[[gnu::constructor]] void announce_traits() {
  mpi::abi_traits = {
      .longest_stringtag = kMaxStringtagLen,
      .code_for_user = Codes::standard,
      .handle_for_user = [](int handle) { return static_cast<int>(standard_handle(handle)); },
  };
}

// A predefined attribute is a pointer to an int, which must outlast the call.
const int* constant_for(std::span<const Pair> family, const int* native) {
  for (const Pair& pair : family) {
    if (pair.native == *native) return &pair.standard;
  }
  return native;
}

const int* standard_attribute(int keyval, const int* native) {
  static int last_used_code = 0;
  switch (keyval) {
    case MPI_HOST:
    case MPI_IO:
      return constant_for(kRanks, native);
    case MPI_WIN_CREATE_FLAVOR:
      return constant_for(kFlavors, native);
    case MPI_WIN_MODEL:
      return constant_for(kMemoryModels, native);
    case MPI_LASTUSEDCODE: {
      // Written only when it has changed, since other threads may be reading it.
      const ch3::Locked locked;
      if (const int now = Codes::standard(*native); now != last_used_code) last_used_code = now;
      return &last_used_code;
    }
    default:
      return native;
  }
}

}  // namespace

int get_attribute(decltype(native::Comm_get_attr)* call, int object, int keyval, void* value,
                  int* flag) {
  const int code = call(object, keyval, value, flag);
  // The keys that users make are negative.
  if (code != MPI_SUCCESS || *flag == 0 || keyval < 0) return code;
  auto& pointer = *static_cast<void**>(value);
  pointer = const_cast<int*>(standard_attribute(keyval, static_cast<const int*>(pointer)));
  return code;
}

void translate_contents(MPI_Datatype type, int* integers) {
  MPI_Count count = 0;
  MPI_Count unwanted = 0;
  int combiner = 0;
  native::Type_get_envelope_c(type, &count, &unwanted, &unwanted, &unwanted, &combiner);
  if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY) return;
  int* const order = integers + count - 1;
  *order = Orders::standard(*order);
  if (combiner != MPI_COMBINER_DARRAY) return;
  // In both the small and the large form, a distributed array ends with these and the order.
  const int dimensions = integers[2];
  int* const process_counts = order - dimensions;
  int* const block_sizes = process_counts - dimensions;
  int* const distributions = block_sizes - dimensions;
  for (int i = 0; i < dimensions; ++i) {
    distributions[i] = Distributions::standard(distributions[i]);
    block_sizes[i] = BlockSizes::standard(block_sizes[i]);
  }
}

int get_version(decltype(native::Get_version)* call, int* version, int* subversion) {
  const int code = call(version, subversion);
  if (code == MPI_SUCCESS) std::tie(*version, *subversion) = std::tuple(kVersion, kSubversion);
  return code;
}

int get_abi_version(decltype(native::Abi_get_version)* call, int* version, int* subversion) {
  const int code = call(version, subversion);
  if (code == MPI_SUCCESS) {
    std::tie(*version, *subversion) = std::tuple(kAbiVersion, kAbiSubversion);
  }
  return code;
}

// The native text begins as MPICH's does, which would mislead programs that read the ABI from it.
int get_library_version(decltype(native::Get_library_version)* call, char* text, int* length) {
  const int code = call(text, length);
  if (code != MPI_SUCCESS) return code;
  static constexpr char kText[] = PACKAGE_STRING ", with the standard ABI";
  std::memcpy(text, kText, sizeof kText);
  *length = sizeof kText - 1;
  return code;
}

BoundObject::BoundObject(int bind, const void* user) noexcept
    : is_given_(bind != MPI_T_BIND_NO_OBJECT && user != nullptr) {
  if (!is_given_) return;
  const Handle handle = *static_cast<const Handle*>(user);
  if (bind == MPI_T_BIND_MPI_FILE) {
    handle_.file = Files::native(handle);
  } else {
    handle_.number = Handles<kAllHandles>::native(handle);
  }
}

}  // namespace tern::standard
