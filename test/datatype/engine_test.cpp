// The engine against a naive type map, which lists every scalar as the standard does.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "datatype/construct.hpp"
#include "datatype/cursor.hpp"
#include "datatype/external32.hpp"

namespace tern {
namespace {

using Bytes = std::vector<std::byte>;

Datatype& named(MPI_Datatype handle) {
  define_datatypes();
  return Datatype::predefined(handle);
}

struct Entry {
  Aint offset;
  Count size;
};

struct Model {
  [[nodiscard]] Aint data_begin() const {
    Aint least = entries.empty() ? 0 : entries.front().offset;
    for (const Entry& entry : entries) least = std::min(least, entry.offset);
    return least;
  }
  [[nodiscard]] Aint data_end() const {
    Aint most = data_begin();
    for (const Entry& entry : entries) most = std::max(most, entry.offset + entry.size);
    return most;
  }
  [[nodiscard]] Aint lower() const {
    return lowers.empty() ? data_begin() : *std::min_element(lowers.begin(), lowers.end());
  }
  [[nodiscard]] Aint extent() const {
    if (!uppers.empty()) return *std::max_element(uppers.begin(), uppers.end()) - lower();
    Count alignment = 1;
    for (const Entry& entry : entries) alignment = std::max(alignment, entry.size);
    return (data_end() - lower() + alignment - 1) / alignment * alignment;
  }
  void append(const Model& inner, Count length, Aint displacement) {
    const Aint step = inner.extent();
    for (Count i = 0; i < length; ++i, displacement += step) {
      for (const Entry& entry : inner.entries) {
        entries.push_back({entry.offset + displacement, entry.size});
      }
      for (const Aint marker : inner.lowers) lowers.push_back(marker + displacement);
      for (const Aint marker : inner.uppers) uppers.push_back(marker + displacement);
    }
  }

  Ref<Datatype> type;
  std::vector<Entry> entries;
  std::vector<Aint> lowers;
  std::vector<Aint> uppers;
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Count between(Count least, Count most) {
    return std::uniform_int_distribution<Count>(least, most)(random_);
  }
  Count count() { return between(0, 5) == 0 ? between(0, 24) : between(1, 3); }

  Bytes noise(Count length) {
    Bytes bytes(length);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random_());
    return bytes;
  }

  Model type(int depth) {
    if (depth == 0) return scalar();
    Model inner = type(depth - 1);
    if (inner.entries.size() + inner.lowers.size() > kMostEntries) return inner;
    switch (between(0, 4)) {
      case 0:
        return resized(inner);
      case 1:
        return blocks(inner, -1);
      case 2:
        return blocks(inner, depth);
      default:
        return vector(inner);
    }
  }

 private:
  static constexpr std::size_t kMostEntries = 100;

  Model scalar() {
    constexpr std::array kTypes{MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_REAL16};
    Datatype& type = named(kTypes.at(between(0, kTypes.size() - 1)));
    return {&type, {{0, type.size}}, {}, {}};
  }

  Model resized(const Model& inner) {
    const Aint lower = between(-8, 8);
    const Aint extent = between(0, 2) == 0 ? between(-20, 20) : inner.extent() + between(0, 9);
    return {make_resized(*inner.type, lower, extent), inner.entries, {lower}, {lower + extent}};
  }

  Model vector(const Model& inner) {
    const Count blocks = count();
    const Count length = count();
    const Aint gap = between(0, 2) == 0 ? 0 : between(0, 12);
    const Aint stride = (length * inner.extent() + gap) * (between(0, 3) == 0 ? -1 : 1);
    Model result{make_vector(blocks, length, stride, *inner.type), {}, {}, {}};
    for (Count i = 0; i < blocks; ++i) result.append(inner, length, i * stride);
    return result;
  }

  // Indexed, or a structure that mixes in other types of less than that depth.
  Model blocks(const Model& inner, int depth) {
    Model result;
    TypeBuilder builder;
    const Count common_length = between(0, 1) == 0 ? between(1, 2) : -1;
    std::vector<Model> members;
    std::vector<Datatype*> types;
    std::vector<Count> lengths;
    std::vector<Aint> displacements;
    Aint next = between(-40, 40);
    for (Count left = count(); left > 0; --left) {
      const bool mixed = depth > 0 && between(0, 1) == 0;
      const Model& member =
          members.emplace_back(mixed ? type(static_cast<int>(between(0, depth - 1))) : inner);
      const Count length = common_length < 0 ? between(0, 3) : common_length;
      types.push_back(member.type.get());
      lengths.push_back(length);
      displacements.push_back(next);
      result.append(member, length, next);
      next += length * member.extent() + (between(0, 1) == 0 ? 0 : between(-3, 30));
    }
    const Integers each_length(lengths.data(), lengths.size());
    const Integers places(displacements.data(), displacements.size());
    if (between(0, 3) == 0) {
      for (std::size_t i = 0; i < types.size(); ++i) builder.add(*types[i], lengths[i], places[i]);
    } else if (depth > 0) {
      builder.add_struct(types, each_length, places);
    } else {
      builder.add_list(*inner.type, common_length < 0 ? each_length : Integers(&common_length, 1),
                       places, 1);
    }
    result.type = builder.finish();
    return result;
  }

  std::mt19937 random_;
};

void expect_same_description(const Model& model, Generator& generator) {
  const Datatype& type = *model.type;
  EXPECT_EQ(type.lower_bound, model.lower());
  EXPECT_EQ(type.extent, model.extent());
  EXPECT_EQ(type.true_lower_bound, model.data_begin());
  EXPECT_EQ(type.true_extent, model.data_end() - model.data_begin());
  Count bytes = 0;
  Count elements = 0;
  for (const Entry& entry : model.entries) {
    const Count whole = generator.between(0, 3);
    ASSERT_EQ(type.elements_in(whole * type.size + bytes), whole * type.elements + elements);
    ASSERT_EQ(type.bytes_of(whole * type.elements + elements), whole * type.size + bytes);
    ASSERT_EQ(type.elements_in(bytes + 1), entry.size == 1 ? elements + 1 : -1);
    bytes += entry.size;
    ++elements;
  }
  EXPECT_EQ(type.size, bytes);
  EXPECT_EQ(type.elements, elements);
}

// Cuts [0, size) at random places and visits the pieces, with a seek before some of them.
template <class Move>
void in_fragments(Cursor cursor, Count size, Generator& generator, Move move) {
  const Count longest = generator.between(0, 1) == 0 ? size : 40;
  const Count start = generator.between(0, size);
  for (const auto& [begin, end] : {std::pair{start, size}, std::pair{Count{0}, start}}) {
    cursor.seek(begin);
    for (Count position = begin; position < end;) {
      const Count length = std::min(generator.between(0, longest), end - position);
      move(cursor, position, length);
      position += length;
    }
  }
}

void expect_same_bytes(const Model& model, Count count, Generator& generator) {
  Model whole;
  whole.append(model, count, 0);
  const Aint begin = whole.data_begin();
  const Bytes memory = generator.noise(whole.data_end() - begin);
  const auto buffer = [&](const Bytes& bytes) {
    return Buffer(reinterpret_cast<void*>(reinterpret_cast<Aint>(bytes.data()) - begin), count,
                  *model.type);
  };
  // Overlapping entries carry equal bytes, so the order of unpacking does not matter.
  Bytes expected;
  Bytes expected_external;
  Bytes expected_memory(memory.size());
  for (const Entry& entry : whole.entries) {
    const auto first = memory.begin() + (entry.offset - begin);
    std::copy(first, first + entry.size, std::back_inserter(expected));
    std::reverse_copy(first, first + entry.size, std::back_inserter(expected_external));
    std::copy(first, first + entry.size, expected_memory.begin() + (entry.offset - begin));
  }
  const Count size = std::ssize(expected);

  Bytes packed(size);
  in_fragments(Cursor(buffer(memory)), size, generator,
               [&](Cursor& cursor, Count at, Count n) { cursor.pack(packed.data() + at, n); });
  EXPECT_TRUE(packed == expected);
  Bytes unpacked(memory.size());
  in_fragments(Cursor(buffer(unpacked)), size, generator,
               [&](Cursor& cursor, Count at, Count n) { cursor.unpack(expected.data() + at, n); });
  EXPECT_TRUE(unpacked == expected_memory);

  Bytes copied(memory.size());
  copy_buffer(buffer(memory), buffer(copied), size);
  EXPECT_TRUE(copied == expected_memory);

  pack_external32(buffer(memory), packed.data());
  EXPECT_TRUE(packed == expected_external);
  Bytes imported(memory.size());
  unpack_external32(expected_external.data(), buffer(imported));
  EXPECT_TRUE(imported == expected_memory);
}

TEST(DatatypeEngine, AgreesWithANaiveTypeMap) {
  for (unsigned seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Generator generator(seed);
    const Model model = generator.type(static_cast<int>(generator.between(1, 4)));
    expect_same_description(model, generator);
    const bool many = model.entries.size() < 100 && seed % 3 == 0;
    expect_same_bytes(model, generator.between(0, many ? 150 : 3), generator);
  }
}

TEST(DatatypeEngine, CopiesBlocksOfEveryLength) {
  Generator generator(1);
  const Model byte{&named(MPI_BYTE), {{0, 1}}, {}, {}};
  for (Count length = 1; length <= 300 && !HasFailure(); ++length) {
    SCOPED_TRACE(length);
    for (const Aint stride : {length + 3, 2 * length, -2 * length}) {
      const Count blocks = 5 + 3000 / length;
      Model strided{make_vector(blocks, length, stride, *byte.type), {}, {}, {}};
      for (Count i = 0; i < blocks; ++i) strided.append(byte, length, i * stride);
      expect_same_bytes(strided, 1, generator);
    }
    Model indexed;
    TypeBuilder builder;
    for (Count i = 0; i < 20; ++i) {
      builder.add(*byte.type, length, i * (length + i));
      indexed.append(byte, length, i * (length + i));
    }
    indexed.type = builder.finish();
    expect_same_bytes(indexed, 1, generator);
  }
}

TEST(DatatypeEngine, TakesAMatrixByColumns) {
  Generator generator(2);
  const Model byte{&named(MPI_BYTE), {{0, 1}}, {}, {}};
  for (const Count length : {1, 4, 8, 12}) {
    for (const auto& [rows, columns] : {std::pair{9, 8}, {12, 11}, {67, 70}, {130, 13}}) {
      SCOPED_TRACE(testing::Message() << rows << " by " << columns << " of " << length);
      const Aint stride = (columns + 1) * length;
      Model column{make_resized(*make_vector(rows, length, stride, *byte.type), 0, length),
                   {},
                   {0},
                   {length}};
      for (Count row = 0; row < rows; ++row) column.append(byte, length, row * stride);
      expect_same_bytes(column, columns, generator);
    }
  }
}

TEST(DatatypeEngine, SeeksInATypeOfExabytes) {
  // Each level is two copies of the last, so only shared layouts can describe it.
  Ref<Datatype> type = make_resized(*make_vector(16, 1, 2, named(MPI_BYTE)), 0, 0);
  for (int level = 0; level < 56; ++level) {
    TypeBuilder builder;
    builder.add(*type, 1, 0);
    builder.add(*type, 1, 1);
    type = builder.finish();
  }
  ASSERT_EQ(type->size, Count{1} << 60);
  const Bytes memory = Generator(1).noise(type->true_extent);
  Cursor cursor(Buffer(memory.data(), 1, *type));
  cursor.seek(type->size - 1);
  std::byte last{};
  cursor.pack(&last, 1);
  EXPECT_EQ(last, memory.back());
  EXPECT_THROW(make_contiguous(8, *type), Error);
}

TEST(DatatypeEngine, NestsToAnyDepth) {
  constexpr Count kDepth = 200000;
  const Model byte{&named(MPI_BYTE), {{0, 1}}, {}, {}};
  Model model{&named(MPI_SHORT), {{0, 2}}, {}, {}};
  for (Count level = 1; level < kDepth; ++level) {
    TypeBuilder builder;
    builder.add(*model.type, 1, 0);
    builder.add(*byte.type, 1, 3 * level);
    model.type = builder.finish();
    model.append(byte, 1, 3 * level);
  }
  const Bytes memory = Generator(1).noise(model.type->true_extent);
  Bytes packed(kDepth + 1);
  Cursor(Buffer(memory.data(), 1, *model.type)).pack(packed.data(), packed.size());
  for (Count level = 1; level < kDepth; ++level) ASSERT_EQ(packed[level + 1], memory[3 * level]);
  EXPECT_EQ(model.type->elements_in(2), 1);
  pack_external32(Buffer(memory.data(), 1, *model.type), packed.data());
  EXPECT_EQ(packed[0], memory[1]);
}

}  // namespace
}  // namespace tern
