// The small vector, the keyed list and recycled objects.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>
#include <vector>

#include "util/counted.hpp"
#include "util/keyed_list.hpp"
#include "util/recycled.hpp"
#include "util/small_vector.hpp"

namespace tern {
namespace {

struct Shared : Counted, Recycled {};

TEST(Containers, ASmallVectorKeepsItsElementsThroughGrowthAndMoves) {
  const Ref<Shared> shared = make_ref<Shared>();
  for (const long count : {0, 2, 3, 100}) {
    SmallVector<Ref<Shared>, 2> first;
    SmallVector<Ref<Shared>, 2> second;
    for (long i = 0; i < count; ++i) first.push_back(shared);
    for (long i = 0; i < 5; ++i) second.push_back(shared);
    second = SmallVector(std::move(first));
    EXPECT_EQ(shared->references(), 1 + count);
    second.erase_from(second.begin() + count / 10);
    second.trim();
    EXPECT_EQ(shared->references(), 1 + count / 10);
    for (const Ref<Shared>& each : second) EXPECT_EQ(each.get(), shared.get());
  }
  EXPECT_EQ(shared->references(), 1);
}

// Counts how often a list looks at one.
struct Keyed {
  [[nodiscard]] int key() const noexcept {
    ++looks;
    return number;
  }
  [[nodiscard]] bool vacant() const noexcept { return number == 0; }

  int number = 0;
  static inline long looks = 0;
};

TEST(Containers, AKeyedListAgreesWithAVector) {
  std::mt19937 random(1);
  for (const int keys : {3, 12, 40, 300}) {
    KeyedList<Keyed> list;
    std::vector<int> model;
    for (int step = 0; step < 10'000; ++step) {
      const int key =
          step % 7 == 0 && !model.empty() ? model.back() : static_cast<int>(1 + random() % keys);
      Keyed* const found = list.find(key);
      ASSERT_EQ(found != nullptr, std::erase(model, key) != 0);
      if (found != nullptr) {
        list.erase(*found);
      } else {
        list.push_back({key});
        model.push_back(key);
      }
      ASSERT_EQ(list.size(), model.size());
      if (step % 500 == 0) {
        ASSERT_TRUE(std::ranges::equal(list.entries(), model, {}, &Keyed::number));
      }
    }
  }
}

TEST(Containers, AKeyedListLooksAtFewEntries) {
  constexpr int kKeys = 20'000;
  KeyedList<Keyed> list;
  Keyed::looks = 0;
  for (int key = 1; key <= kKeys; ++key) list.push_back({key});
  for (int key = 1; key <= kKeys; ++key) {
    list.erase(*list.find(key));
    list.push_back({key + kKeys});
  }
  EXPECT_LT(Keyed::looks, 20 * kKeys);
}

TEST(Containers, ARecycledObjectMayEndOnAnotherThread) {
  struct alignas(256) Aligned : Shared {};
  std::vector<Ref<Shared>> objects;
  const auto churn = [&] {
    objects.clear();
    for (int i = 0; i < 10'000; ++i) objects.emplace_back(make_ref<Shared>());
    objects.emplace_back(make_ref<Aligned>());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(objects.back().get()) % alignof(Aligned), 0U);
    for (const Ref<Shared>& each : objects) ASSERT_EQ(each->references(), 1);
  };
  for (int round = 0; round < 3; ++round) {
    churn();
    std::thread(churn).join();
  }
}

}  // namespace
}  // namespace tern
