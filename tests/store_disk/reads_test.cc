#include "store_disk/disk_fixture.h"

namespace adstate::testing {
namespace {

TEST_F(Disk, OnlyAReadThatIsNotInMemoryGoesToAWorker) {
  start();
  // Enough to fill several blocks, since start-up reads the last one for the ledger.
  for (const char* key : {"a", "b", "c"}) ASSERT_TRUE(put(key, std::string(10'000, *key)));
  EXPECT_EQ(value_of("a"), std::string(10'000, 'a'));
  EXPECT_EQ(value_of("absent"), std::nullopt);
  EXPECT_EQ(metric("worker_reads_total"), 0);
  start();  // Moves the log into a table file.
  start();
  for (int time = 0; time < 3; ++time) EXPECT_EQ(value_of("a"), std::string(10'000, 'a'));
  EXPECT_EQ(metric("worker_reads_total"), 1);
}

TEST_F(Disk, APageEndsAtItsBytes) {
  start();
  const std::string value(store::disk::kMaxPageBytes / 2, 'v');
  for (const char* key : {"c", "a", "b"}) ASSERT_TRUE(put(key, value));
  const auto first = store_->list("", "", 100);
  ASSERT_EQ(first.value().entries.size(), 2);
  EXPECT_EQ(first->entries[0].key + first->entries[1].key, "ab");
  const auto second = store_->list("", first->next_cursor, 100);
  ASSERT_EQ(second.value().entries.size(), 1);
  EXPECT_EQ(second->entries[0].key, "c");
  EXPECT_EQ(second->next_cursor, "");
}

TEST_F(Disk, APageEndsAmongManyExpiredEntries) {
  start();
  std::vector<std::string> keys(store::disk::kMaxPageRecords);
  std::vector<store::Write> writes;
  for (std::string& key : keys) writes.push_back(write(key = std::to_string(writes.size()), "", 1s));
  writes.push_back(write("last", "value"));
  store_->put_many(writes);
  clock_.advance(1s);
  const auto first = store_->list("", "", 100);
  EXPECT_TRUE(first.value().entries.empty());
  EXPECT_EQ(store_->list("", first->next_cursor, 100).value().entries.size(), 1);
}

}  // namespace
}  // namespace adstate::testing
