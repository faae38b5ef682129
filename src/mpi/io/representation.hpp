// Data representations: how long each basic type is in a file, and who converts it. They last
// until exit. Every function needs the library lock, and gives it up around a user's callback.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datatype/datatype.hpp"

namespace tern::io {

enum class Direction : Count;

class Representation {
 public:
  enum class Kind : std::uint8_t { native, external32, user };

  // A user's conversion function, with an int count or a large one. Both are null for
  // MPI_CONVERSION_FN_NULL.
  struct Conversion {
    MPI_Datarep_conversion_function* small = nullptr;
    MPI_Datarep_conversion_function_c* large = nullptr;
  };
  struct Callbacks {
    Conversion read;
    Conversion write;
    MPI_Datarep_extent_function* extent = nullptr;
    void* state = nullptr;
  };

  // Throws if there is none.
  static Representation& named(std::string_view name);
  static void add(std::string_view name, const Callbacks& callbacks);

  Representation(std::string_view name, Kind kind, const Callbacks& callbacks)
      : name(name), kind(kind), callbacks_(callbacks) {}

  // Bytes in the file for a type that has no members.
  Count scalar_size(const Datatype& scalar);
  // Bytes in the file for a buffer's data.
  Count size_of(const Buffer& buffer);
  // A type whose bytes lie as that one's do in the file. Displacements in elements scale with
  // the elements, and those in bytes stay as they are.
  Ref<Datatype> in_file(Datatype& type);

  // Whether data that goes that way is moved as it is.
  [[nodiscard]] bool is_verbatim(Direction direction) const noexcept;
  // Calls the user's function for `count` scalars of the buffer, from the one at `position`.
  void convert(Direction direction, const Buffer& buffer, Count position, Count count,
               std::byte* file_data) const;

  const std::string name;
  const Kind kind;

 private:
  Callbacks callbacks_;
  std::vector<std::pair<const Datatype*, Count>> sizes_;  // what the extent function has said
};

}  // namespace tern::io
