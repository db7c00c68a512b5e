// Several loops, each on its own thread, at the same keys.
#include <atomic>
#include <latch>
#include <thread>

#include "store_contract/contract.h"

namespace adstate::testing {
namespace {

constexpr int kRacers = 3;

void race(store::Backend& backend, const store::Keyspace& keyspace,
          const std::function<void(BlockingStore&, int racer)>& run) {
  std::latch ready(kRacers);
  std::vector<std::jthread> threads;
  threads.reserve(kRacers);
  for (int racer = 0; racer < kRacers; ++racer) {
    threads.emplace_back([&, racer] {
      BlockingStore own(backend, keyspace);
      EXPECT_TRUE(own.wait_until_up());
      ready.arrive_and_wait();
      run(own, racer);
    });
  }
}

}  // namespace

TEST_P(StoreContract, OneLoopWinsEachIfAbsent) {
  std::vector<std::atomic<int>> wins(GetParam().rounds);
  std::vector<std::atomic<int>> winner(wins.size());
  race(*backend_, keyspaces_[0], [&](BlockingStore& own, int racer) {
    for (std::size_t i = 0; i < wins.size(); ++i) {
      const auto written = own.put(lasting(std::to_string(i), std::to_string(racer), store::IfAbsent{}));
      ASSERT_TRUE(written) << store::describe(written.error());
      if (!written->stored) continue;
      ++wins[i];
      winner[i] = racer;
    }
  });
  for (std::size_t i = 0; i < wins.size(); ++i) {
    EXPECT_EQ(wins[i], 1);
    EXPECT_EQ(value_of(std::to_string(i)), std::to_string(winner[i]));
  }
}

TEST_P(StoreContract, IfVersionLosesNoIncrement) {
  if (!plan_.traits.conditional) GTEST_SKIP() << "not conditional";
  put("counter", "0");
  race(*backend_, keyspaces_[0], [&](BlockingStore& own, int) {
    for (int done = 0; done < GetParam().rounds;) {
      const auto found = own.get("counter");
      ASSERT_TRUE(found && found->entry);
      const std::string next = std::to_string(std::stoi(found->entry->value) + 1);
      const auto written = own.put(lasting("counter", next, store::IfVersion{found->entry->version}));
      ASSERT_TRUE(written) << store::describe(written.error());
      if (written->stored) ++done;
    }
  });
  EXPECT_EQ(value_of("counter"), std::to_string(kRacers * GetParam().rounds));
}

TEST_P(StoreContract, AReadSeesOneWholeWrite) {
  const auto value_by = [](int racer) {
    return std::string(2000 + 3000 * racer, static_cast<char>('0' + racer));
  };
  put("key", value_by(0));
  race(*backend_, keyspaces_[0], [&](BlockingStore& own, int racer) {
    for (int round = 0; round < GetParam().rounds; ++round) {
      ASSERT_TRUE(own.put(lasting("key", value_by(racer))));
      const std::optional<std::string> value = own.value_of("key");
      ASSERT_TRUE(value && !value->empty());
      ASSERT_TRUE(*value == value_by(value->front() - '0'));
    }
  });
}

}  // namespace adstate::testing
