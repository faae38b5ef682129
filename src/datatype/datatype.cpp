#include "datatype/datatype.hpp"

#include "datatype/checked.hpp"

namespace tern {
namespace {

using Measure = Count Datatype::*;

// Takes a prefix of repeated copies of a type, given in one measure, to another; -1 if it ends
// inside a scalar.
Count convert_prefix(const Datatype* type, Count amount, Measure given, Measure wanted) {
  Count result = 0;
  while (true) {
    result = checked_sum(result, checked_product(amount / type->*given, type->*wanted));
    amount %= type->*given;
    if (amount == 0) return result;
    if (type->members.empty()) return -1;
    for (const Member& member : type->members) {
      type = member.type.get();
      if (amount < member.count * type->*given) break;
      amount -= member.count * type->*given;
      result = checked_sum(result, member.count * type->*wanted);
    }
  }
}

}  // namespace

Datatype::~Datatype() {
  for (Member& member : members) release_flatly(member.type);
  if (!contents) return;
  for (Ref<Datatype>& type : contents->types) release_flatly(type);
}

std::string Datatype::describe() const { return name.empty() ? "a derived datatype" : name; }

Count Datatype::elements_in(Count bytes) const noexcept {
  if (size == 0) return bytes == 0 ? 0 : -1;
  return convert_prefix(this, bytes, &Datatype::size, &Datatype::elements);
}

Count Datatype::bytes_of(Count element_count) const {
  return convert_prefix(this, element_count, &Datatype::elements, &Datatype::size);
}

}  // namespace tern
