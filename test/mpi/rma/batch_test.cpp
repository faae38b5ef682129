// What a target makes of batches that no correct origin would send.

#include <gtest/gtest.h>

#include <random>

#include "mpi/rma/batch_reader.hpp"

namespace tern::rma {
namespace {

Message batch_of(Method method, std::initializer_list<Stripe> stripes, std::size_t input) {
  define_datatypes();
  Message batch;
  batch.append(BatchHead{.commands = 1});
  batch.append(Command{method, 0, std::ssize(stripes)});
  for (const Stripe& stripe : stripes) batch.append(stripe);
  std::fill_n(batch.extend_padded(input), input, std::byte{1});
  return batch;
}

bool accepted(const Message& batch) {
  BatchReader reader({batch.data(), batch.size()});
  return reader.head() && reader.next() != nullptr && reader.remaining() == 0;
}

Message run_of(Method method, std::uint16_t length, Aint offset, std::size_t input) {
  Message batch = batch_of(method, {}, input);
  batch.write(sizeof(BatchHead), Command{method, length, offset});
  return batch;
}

constexpr Method kSum =
    Method::of({Verb::fetch_accumulate, MPI_SUM, {Family::integer, Format::int32}, 4});
constexpr Method kGet = Method::of({Verb::get});
constexpr Method kBulkGet = Method::of({Verb::get}, Method::kBulk);

TEST(RmaBatch, RefusesWhatMakesNoSense) {
  EXPECT_TRUE(accepted(batch_of(kSum, {{16, 4, 3, -8}}, 12)));
  EXPECT_FALSE(accepted(batch_of(kSum, {{16, 4, 3, -8}}, 8)));
  EXPECT_FALSE(accepted(batch_of(kSum, {{0, 6, 1, 0}}, 6)));
  for (const Action& action :
       {Action{Verb::accumulate, MPI_BAND, {Family::floating, Format::binary32}, 4},
        Action{Verb::accumulate, MPI_NO_OP + 1, {}, 4},
        Action{Verb::accumulate, MPI_REPLACE, {}, 0}}) {
    EXPECT_FALSE(accepted(batch_of(Method::of(action), {{0, 4, 1}}, 4)));
  }
  EXPECT_TRUE(accepted(run_of(kSum, 12, 16, 12)));
  EXPECT_FALSE(accepted(run_of(kSum, 12, 16, 8)));
  EXPECT_FALSE(accepted(run_of(kSum, 6, 16, 6)));
  EXPECT_FALSE(accepted(run_of(kGet, 8, INT64_MAX - 4, 0)));
  EXPECT_FALSE(accepted(run_of(kGet, kPieceBytes + 1, 0, 0)));
  EXPECT_FALSE(accepted(batch_of(kGet, {}, 0)));
  for (const Stripe& stripe :
       {Stripe{0, 0, 1, 0}, Stripe{0, -8, 1, 0}, Stripe{0, 8, -1, 8}, Stripe{INT64_MAX, 8, 1, 0},
        Stripe{0, 8, 3, INT64_MAX}, Stripe{0, 1, INT64_MAX, 0}, Stripe{0, kPieceBytes, 2, 0}}) {
    EXPECT_FALSE(accepted(batch_of(kGet, {stripe}, 0))) << stripe.length << " x " << stripe.count;
  }
  EXPECT_TRUE(accepted(batch_of(kBulkGet, {{0, Count{1} << 40, 1, 0}}, 0)));
  EXPECT_FALSE(accepted(batch_of(kBulkGet, {{0, 8, 2, 16}}, 0)));
}

// Whatever a damaged batch is read as, performing it stays within the bounds that were given for
// it.
TEST(RmaBatch, DamagedOnesStayWithinTheirBounds) {
  constexpr Aint kWindow = 256;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): to be repeatable
  Control control{};
  int performed = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    Message batch = trial % 3 == 0 ? run_of(kSum, 28, 200, 28)
                                   : batch_of(kSum, {{16, 4, 3, 8}, {200, 8, 2, -16}}, 28);
    for (int damage = 0; damage < 2; ++damage) {
      batch.data()[random() % batch.size()] = static_cast<std::byte>(random() >> random() % 32);
    }
    if (trial % 8 == 0) batch.shorten(random() % batch.size());
    BatchReader reader({batch.data(), batch.size()});
    const Order* const order = reader.head() ? reader.next() : nullptr;
    if (order == nullptr || order->bulk || !Bounds{0, kWindow}.contains(order->bounds)) continue;
    ASSERT_LE(order->input + order->action.input_for(order->bytes), batch.data() + batch.size());
    std::vector<std::byte> memory(3 * kWindow);
    std::vector<std::byte> output(order->bytes);
    perform(order->action, {reinterpret_cast<Aint>(&memory[kWindow]), nullptr, &control, 0},
            order->stripes, order->bytes, order->input, output.data());
    std::fill(&memory[kWindow + order->bounds.first], &memory[kWindow + order->bounds.end],
              std::byte{});
    ASSERT_EQ(std::count(memory.begin(), memory.end(), std::byte{}), 3 * kWindow);
    ++performed;
  }
  EXPECT_GT(performed, 1000);
}

}  // namespace
}  // namespace tern::rma
