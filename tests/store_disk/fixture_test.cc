#include "store/disk/backup.h"
#include "store/disk/crash_image.h"
#include "store_disk/disk_fixture.h"

namespace adstate::testing {
namespace {

constexpr WallTime kFixtureTime{Seconds(1'700'000'000)};

// Every release must open these. For a new format, add a folder; never replace one.
class StoredFormat : public Disk {
 protected:
  StoredFormat() { clock_.set(kFixtureTime); }

  void expect_version_1_contents() {
    start();
    const store::Entry entry = store_->get("in a table").value().entry.value();
    EXPECT_EQ(entry.value, std::string(1000, 'x'));
    EXPECT_EQ(entry.kind, store::Kind::kXml);
    EXPECT_EQ(entry.written_at, kFixtureTime);
    EXPECT_EQ(entry.expires_at, kFixtureTime + 1h);
    EXPECT_EQ(value_of("in the log"), "value");
    EXPECT_EQ(value_of("erased"), std::nullopt);
    EXPECT_EQ(BlockingStore(*backend_, keyspaces_[1]).value_of("in the log"), "another");
    EXPECT_EQ(used_bytes(), 1040 + 45);

    store::Write shorter = write("in a table", "");
    shorter.condition = store::IfVersion{entry.version};
    EXPECT_TRUE(store_->put(shorter).value().stored);
    EXPECT_EQ(used_bytes(), 40 + 45);
  }
};

TEST_F(StoredFormat, Version1Opens) {
  std::filesystem::create_directories(folder_);
  std::filesystem::copy("tests/fixtures/disk-v1/store", folder_);
  expect_version_1_contents();
}

TEST_F(StoredFormat, AVersion1BackupRestores) {
  ASSERT_EQ(error_in(store::disk::restore("tests/fixtures/disk-v1/backup", folder_, {}, clock_)),
            std::nullopt);
  expect_version_1_contents();
}

// Writes build/disk-fixture in the current format. Run it with --gtest_also_run_disabled_tests.
TEST_F(StoredFormat, DISABLED_WriteAFixture) {
  start();
  const std::string value(1000, 'x');
  store::Write xml = write("in a table", value);
  xml.kind = store::Kind::kXml;
  ASSERT_TRUE(store_->put(xml) && put("erased", "value"));
  start();
  ASSERT_TRUE(put("in the log", "value", 100s) && store_->erase("erased"));
  ASSERT_TRUE(BlockingStore(*backend_, keyspaces_[1]).put(write("in the log", "another")));
  std::filesystem::create_directories("build/disk-fixture/store");
  ASSERT_TRUE(store::disk::copy_crash_image(folder_, "build/disk-fixture/store"));
  ASSERT_TRUE(store::disk::back_up(folder_, "build/disk-fixture/backup", clock_));
}

}  // namespace
}  // namespace adstate::testing
