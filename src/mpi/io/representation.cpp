#include "mpi/io/representation.hpp"

#include <list>

#include "api/datatype.hpp"
#include "datatype/checked.hpp"
#include "datatype/construct.hpp"
#include "mpi/io/fold.hpp"
#include "mpi/io/storage.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::io {
namespace {

using Kind = Representation::Kind;

Representation* find(std::list<Representation>& all, std::string_view name) {
  for (Representation& each : all) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

// Never destroyed: users call MPI from exit handlers and static destructors.
std::list<Representation>& registry() {
  static auto* const all = new std::list<Representation>{{"native", Kind::native, {}},
                                                         {"internal", Kind::native, {}},
                                                         {"external32", Kind::external32, {}}};
  return *all;
}

// Reads a constructor's arguments back in the order that mpi::Recorder took them.
class Arguments {
 public:
  explicit Arguments(const Contents& contents) noexcept
      : contents_(contents), large_(!contents.large_counts.empty()) {}

  const int* integers(Count length) noexcept {
    return contents_.integers.data() + std::exchange(integers_, integers_ + length);
  }
  Integers addresses(Count length) noexcept {
    const Count* all = large_ ? contents_.large_counts.data() : contents_.addresses.data();
    return Integers(all + std::exchange(wide_, wide_ + length), length);
  }
  Integers counts(Count length) noexcept {
    return large_ ? addresses(length) : Integers(integers(length), length);
  }
  int integer() noexcept { return *integers(1); }
  Count count() noexcept { return counts(1)[0]; }
  Count address() noexcept { return addresses(1)[0]; }

 private:
  const Contents& contents_;
  bool large_;
  Count integers_ = 0;
  Count wide_ = 0;
};

Ref<Datatype> remake_array(int combiner, Arguments arguments, Datatype& element) {
  Ref<Datatype> made;
  if (combiner == MPI_COMBINER_SUBARRAY) {
    const int dimensions = arguments.integer();
    const Integers sizes = arguments.counts(dimensions);
    const Integers subsizes = arguments.counts(dimensions);
    const Integers starts = arguments.counts(dimensions);
    mpi::type_create_subarray(dimensions, sizes, subsizes, starts, arguments.integer(), element,
                              made, true);
    return made;
  }
  const int size = arguments.integer();
  const int rank = arguments.integer();
  const int dimensions = arguments.integer();
  const Integers sizes = arguments.counts(dimensions);
  const int* distributions = arguments.integers(dimensions);
  const int* block_lengths = arguments.integers(dimensions);
  const int* grid = arguments.integers(dimensions);
  mpi::type_create_darray(size, rank, dimensions, sizes, distributions, block_lengths, grid,
                          arguments.integer(), element, made, true);
  return made;
}

// The indexed constructors and the one for structures.
Ref<Datatype> remake_blocks(int combiner, Arguments arguments, std::span<Datatype* const> types) {
  const bool one_length =
      combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool scaled = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
  const Count blocks = arguments.count();
  const Integers lengths = arguments.counts(one_length ? 1 : blocks);
  const Integers places = scaled ? arguments.counts(blocks) : arguments.addresses(blocks);
  TypeBuilder builder;
  for (Count i = 0; i < blocks; ++i) {
    const Datatype& type = *types[combiner == MPI_COMBINER_STRUCT ? i : 0];
    builder.add(type, lengths[one_length ? 0 : i],
                checked_product(places[i], scaled ? type.extent : 1));
  }
  return builder.finish();
}

// Repeats the call that made a type, on other old types.
Ref<Datatype> remake(const Contents& contents, std::span<Datatype* const> types) {
  Arguments arguments(contents);
  Datatype& old = *types.front();
  switch (contents.combiner) {
    case MPI_COMBINER_DUP:
      return &old;
    case MPI_COMBINER_CONTIGUOUS:
      return make_contiguous(arguments.count(), old);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: {
      const Count blocks = arguments.count();
      const Count length = arguments.count();
      const bool scaled = contents.combiner == MPI_COMBINER_VECTOR;
      return make_vector(
          blocks, length,
          scaled ? checked_product(arguments.count(), old.extent) : arguments.address(), old);
    }
    case MPI_COMBINER_RESIZED: {
      const Aint lower_bound = arguments.address();
      return make_resized(old, lower_bound, arguments.address());
    }
    case MPI_COMBINER_SUBARRAY:
    case MPI_COMBINER_DARRAY:
      return remake_array(contents.combiner, arguments, old);
    default:
      return remake_blocks(contents.combiner, arguments, types);
  }
}

}  // namespace

Representation& Representation::named(std::string_view name) {
  Representation* const found = find(registry(), name);
  if (found == nullptr) {
    fail(MPI_ERR_UNSUPPORTED_DATAREP,
         "datarep is '{}'; use 'native', 'internal', 'external32' or a registered name", name);
  }
  return *found;
}

void Representation::add(std::string_view name, const Callbacks& callbacks) {
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING) {
    fail(MPI_ERR_ARG, "datarep has {} characters, but must have 1 to {}", name.size(),
         MPI_MAX_DATAREP_STRING - 1);
  }
  if (find(registry(), name) != nullptr) {
    fail(MPI_ERR_DUP_DATAREP, "there is already a representation named '{}'", name);
  }
  registry().emplace_back(name, Kind::user, callbacks);
}

Count Representation::scalar_size(const Datatype& scalar) {
  if (kind != Kind::user) return kind == Kind::native ? scalar.size : scalar.external_size;
  for (const auto& [type, size] : sizes_) {
    if (type == &scalar) return size;
  }
  const MPI_Datatype handle = scalar.handle();
  MPI_Aint size = 0;
  int code = MPI_SUCCESS;
  {
    const ch3::Unlocked unlocked;
    code = callbacks_.extent(handle, &size, callbacks_.state);
  }
  if (code != MPI_SUCCESS || size <= 0) {
    fail(
        code == MPI_SUCCESS && size == MPI_UNDEFINED ? MPI_ERR_VALUE_TOO_LARGE : MPI_ERR_CONVERSION,
        "the extent function of '{}' returned {}, and an extent of {}, for {}", name, code, size,
        scalar.describe());
  }
  sizes_.emplace_back(&scalar, size);
  return size;
}

Count Representation::size_of(const Buffer& buffer) {
  if (kind == Kind::native || buffer.bytes() == 0) return static_cast<Count>(buffer.bytes());
  if (kind == Kind::external32) return buffer.count * buffer.type->external_size;
  const auto children = [](const Datatype& type, const auto& visit) {
    for (const Member& member : type.members) visit(*member.type);
  };
  const auto make = [this](const Datatype& type, const auto& sizes) {
    Count size = type.members.empty() ? scalar_size(type) : 0;
    for (const Member& member : type.members) {
      size = checked_sum(size, checked_product(member.count, sizes.at(member.type.get())));
    }
    return size;
  };
  return checked_product(buffer.count, fold<Count>(*buffer.type, children, make));
}

Ref<Datatype> Representation::in_file(Datatype& type) {
  if (kind == Kind::native) return &type;
  const auto children = [](const Datatype& node, const auto& visit) {
    if (!node.contents) return;
    for (const Ref<Datatype>& old : node.contents->types) visit(*old);
  };
  const auto make = [this](Datatype& node, const auto& remade) -> Ref<Datatype> {
    if (!node.contents || node.is_predefined()) {
      if (node.size == 0) return &node;
      return make_contiguous(size_of({nullptr, 1, node}), Datatype::predefined(MPI_BYTE));
    }
    std::vector<Datatype*> types;
    for (const Ref<Datatype>& old : node.contents->types)
      types.push_back(remade.at(old.get()).get());
    return remake(*node.contents, types);
  };
  return fold<Ref<Datatype>>(type, children, make);
}

bool Representation::is_verbatim(Direction direction) const noexcept {
  const Conversion& conversion = direction == Direction::read ? callbacks_.read : callbacks_.write;
  return kind != Kind::external32 && conversion.small == nullptr && conversion.large == nullptr;
}

void Representation::convert(Direction direction, const Buffer& buffer, Count position, Count count,
                             std::byte* file_data) const {
  const Conversion& conversion = direction == Direction::read ? callbacks_.read : callbacks_.write;
  const MPI_Datatype type = buffer.type->handle();
  const ch3::Unlocked unlocked;
  const int code =
      conversion.large != nullptr
          ? conversion.large(buffer.base, type, count, file_data, position, callbacks_.state)
          : conversion.small(buffer.base, type, static_cast<int>(count), file_data, position,
                             callbacks_.state);
  if (code != MPI_SUCCESS) {
    fail(MPI_ERR_CONVERSION, "the conversion function of '{}' returned {}", name, code);
  }
}

}  // namespace tern::io
