#include "mpi/rma/batch_reader.hpp"

namespace tern::rma {
namespace {

std::optional<Action> action_of(const Method& method) noexcept {
  if (method.verb > Verb::compare_swap) return std::nullopt;
  if (method.verb < Verb::accumulate) return Action{method.verb};
  const MPI_Op op = Method::kFirstOp + method.op;
  if (op > MPI_NO_OP || method.element == 0 || method.element > kLargestElement) {
    return std::nullopt;
  }
  return Action::accumulating(method.verb, op, {method.family, method.format, method.index},
                              method.element);
}

}  // namespace

const std::byte* BatchReader::take(std::size_t bytes) noexcept {
  if (padded(bytes) > rest_.size()) return nullptr;
  return std::exchange(rest_, rest_.subspan(padded(bytes))).data();
}

std::optional<BatchHead> BatchReader::head() noexcept {
  BatchHead head;
  const std::byte* const bytes = take(sizeof head);
  if (bytes == nullptr) return std::nullopt;
  std::memcpy(&head, bytes, sizeof head);
  const bool valid = head.lock <= LockType::exclusive && head.unlock <= LockType::exclusive;
  return valid ? std::optional(head) : std::nullopt;
}

bool BatchReader::learn_method(const Method& method) noexcept {
  const std::optional<Action> action = action_of(method);
  const bool bulk = (method.flags & Method::kBulk) != 0;
  if (!action || (bulk && action->atomic())) return false;
  method_ = method;
  order_.action = *action;
  order_.bulk = bulk;
  order_.has_request = (method.flags & Method::kHasRequest) != 0;
  return true;
}

bool BatchReader::read_stripes(std::uint64_t count) noexcept {
  if (count == 0 || count > rest_.size() / sizeof(Stripe)) return false;
  const Stripes stripes(reinterpret_cast<const Stripe*>(take(count * sizeof(Stripe))), count);
  if (order_.bulk && (count != 1 || stripes[0].count != 1)) return false;
  Bounds all{stripes[0].offset, stripes[0].offset};
  Count bytes = 0;
  for (const Stripe& stripe : stripes) {
    const std::optional<Bounds> bounds = stripe.bounds();
    if (!bounds || (!order_.bulk && (stripe.length > kPieceBytes || stripe.count > kPieceBytes))) {
      return false;
    }
    all = {std::min(all.first, bounds->first), std::max(all.end, bounds->end)};
    bytes += stripe.length * stripe.count;
  }
  order_.stripes = stripes;
  order_.bounds = all;
  order_.bytes = bytes;
  return true;
}

const Order* BatchReader::next() noexcept {
  const auto* const command = reinterpret_cast<const Command*>(take(sizeof(Command)));
  if (command == nullptr || (command->method != method_ && !learn_method(command->method))) {
    return nullptr;
  }
  if (command->length == 0) {
    if (!read_stripes(command->offset)) return nullptr;
  } else {
    run_ = {command->offset, command->length, 1, 0};
    if (run_.offset > INT64_MAX - run_.length) return nullptr;
    order_.stripes = {&run_, 1};
    order_.bounds = {run_.offset, run_.offset + run_.length};
    order_.bytes = run_.length;
  }
  if (order_.bulk) return &order_;
  const Action& action = order_.action;
  if (order_.bytes > kPieceBytes ||
      (order_.bytes != action.element && action.atomic() && order_.bytes % action.element != 0)) {
    return nullptr;
  }
  order_.input = take(action.input_for(order_.bytes));
  return order_.input != nullptr ? &order_ : nullptr;
}

}  // namespace tern::rma
