#include "mpi/rma/batch_reader.hpp"

namespace tern::rma {
namespace {

std::optional<Action> action_of(const Command& command) noexcept {
  if (command.verb > Verb::compare_swap) return std::nullopt;
  if (command.verb < Verb::accumulate) return Action{command.verb};
  const Op* const op = Op::find(command.op);
  if (op == nullptr || !op->is_predefined() || command.element == 0 ||
      command.element > kLargestElement) {
    return std::nullopt;
  }
  return Action::accumulating(command.verb, command.op, command.scalar, command.element);
}

}  // namespace

bool BatchReader::take(void* to, std::size_t bytes) noexcept {
  if (bytes > rest_.size()) return false;
  std::memcpy(to, rest_.data(), bytes);
  rest_ = rest_.subspan(bytes);
  return true;
}

std::optional<BatchHead> BatchReader::head() noexcept {
  BatchHead head;
  const bool valid = take(&head, sizeof head) && head.lock <= LockType::exclusive &&
                     head.unlock <= LockType::exclusive;
  return valid ? std::optional(head) : std::nullopt;
}

std::optional<Order> BatchReader::next() noexcept {
  Command command{};
  if (!take(&command, sizeof command) || command.stripes == 0 ||
      command.stripes > rest_.size() / sizeof(Stripe)) {
    return std::nullopt;
  }
  const std::optional<Action> action = action_of(command);
  if (!action) return std::nullopt;
  const Stripes stripes(reinterpret_cast<const Stripe*>(rest_.data()), command.stripes);
  rest_ = rest_.subspan(stripes.size_bytes());

  const bool bulk = (command.flags & Command::kBulk) != 0;
  if (bulk && (action->atomic() || stripes.size() != 1 || stripes[0].count != 1)) {
    return std::nullopt;
  }
  Bounds all{stripes[0].offset, stripes[0].offset};
  Count bytes = 0;
  for (const Stripe& stripe : stripes) {
    const std::optional<Bounds> bounds = stripe.bounds();
    if (!bounds || (!bulk && (stripe.length > kPieceBytes || stripe.count > kPieceBytes))) {
      return std::nullopt;
    }
    all = {std::min(all.first, bounds->first), std::max(all.end, bounds->end)};
    bytes += stripe.length * stripe.count;
  }

  const std::byte* const input = rest_.data();
  if (!bulk) {
    if (bytes > kPieceBytes || bytes % action->element != 0) return std::nullopt;
    const std::size_t input_bytes = padded(action->input_for(bytes));
    if (action->fetches()) answer_size_ += sizeof(Result) + padded(bytes);
    if (input_bytes > rest_.size() || answer_size_ > kLongestMessage) return std::nullopt;
    rest_ = rest_.subspan(input_bytes);
  }
  const bool has_request = (command.flags & Command::kHasRequest) != 0;
  return Order{*action, bulk, has_request, stripes, all, bytes, input};
}

}  // namespace tern::rma
