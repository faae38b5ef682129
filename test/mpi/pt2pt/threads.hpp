// What the tests with several threads have in common.
#pragma once

#include <chrono>
#include <thread>
#include <vector>

namespace test {

template <class Body>
void in_threads(int count, Body body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) threads.emplace_back(body, number);
}

inline void let_others_fall_asleep() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

}  // namespace test
