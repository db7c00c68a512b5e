#include "store/disk/backup.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>
#include <deque>
#include <filesystem>

#include "store/disk/crash_image.h"
#include "store/disk/folder.h"
#include "store/disk/writer.h"

namespace adstate::store::disk {
namespace {

// RocksDB takes a manifest that was cut short for a crash, and would open an older state without a word.
constexpr std::string_view kContentsFile = "CONTENTS";

// A folder that is being filled. What is left under its name is removed.
class Draft {
 public:
  explicit Draft(const std::string& final_path) : path_(final_path + "+partial") {}
  Draft(const Draft&) = delete;
  ~Draft() {
    if (owned_) remove();
  }

  const std::string& path() const { return path_; }
  void spare() { owned_ = false; }

  // Copies a store here, opens it, and reads all of it against its checksums.
  Fallible<std::unique_ptr<Database>> fill_from(const std::string& source, const Clock& clock) {
    if (Fallible<> copied = copy_from(source); !copied) return failure(copied.error());
    Fallible<std::unique_ptr<Database>> copy = Database::open(path_, {}, clock);
    if (!copy) return copy;
    const rocksdb::Status status = (*copy)->writable() ? (*copy)->rocks().VerifyChecksum() : (*copy)->fault();
    if (!status.ok()) return failure(fmt::format("cannot copy {}: {}", source, status.ToString()));
    return copy;
  }

  Fallible<> rename_to(const std::string& to, unsigned flags) {
    if (::renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, to.c_str(), flags) != 0) {
      return failure(fmt::format("cannot rename {} to {}: {}", path_, to, last_system_error()));
    }
    return sync_parents(to);
  }

 private:
  Fallible<> copy_from(const std::string& source) {
    // Leftovers of an interrupted run are removed, but not the work of one that is still running.
    if (const Fallible<Descriptor> lock = lock_folder(path_); !lock) return failure(lock.error());
    owned_ = true;
    remove();
    return lock_folder(path_).and_then([&](const Descriptor&) { return copy_crash_image(source, path_); });
  }

  void remove() const {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string path_;
  bool owned_ = false;
};

Fallible<std::uint64_t> carry_over(const Irreversible& keep, const Database& from, Database& to) {
  Ledger ledger;
  if (const rocksdb::Status status = ledger.load(to.rocks()); !status.ok()) return failure(status.ToString());
  Writer writer(to, ledger);
  const Keyspace keyspace{.name = keep.keyspace};
  std::uint64_t kept = 0;
  std::string cursor;
  do {
    const Result<Page> page = from.list(key_prefix(kEntryTag, keyspace.name), "", cursor, kMaxPageRecords);
    if (!page) return failure(std::string(describe(page.error())));
    std::deque<Change> changes;
    std::vector<Change*> group;
    for (const auto& [key, entry] : page->entries) {
      if (!keep.matches(entry.value)) continue;
      group.push_back(&changes.emplace_back(Change::put(
          keyspace, {.key = key, .value = entry.value, .kind = entry.kind, .expires_at = entry.expires_at})));
    }
    writer.commit(group, /*short_of_space=*/false);
    if (!to.writable()) return failure(to.fault().ToString());
    kept += group.size();
    cursor = page->next_cursor;
  } while (!cursor.empty());
  return kept;
}

tl::unexpected<std::string> unreadable(const std::string& folder, const std::string& cause) {
  return failure(fmt::format(
      "cannot keep the withdrawals in {}, so nothing was restored: {}. If that folder is beyond repair, move "
      "it away to restore without them",
      folder, cause));
}

}  // namespace

Fallible<> back_up(const std::string& folder, const std::string& backup, const Clock& clock) {
  if (std::error_code ignored; std::filesystem::exists(backup, ignored)) {
    return failure(fmt::format("{} exists already: choose a new folder", backup));
  }
  if (!holds_store(folder)) return failure(fmt::format("there is no disk store in {}", folder));
  Draft draft(backup);
  const Fallible<std::unique_ptr<Database>> copy =
      check_format(folder).and_then([&] { return draft.fill_from(folder, clock); });
  if (!copy) return failure(copy.error());
  const Descriptor lock = (*copy)->close();
  return describe_files(draft.path())
      .and_then([&](const std::string& contents) {
        return replace_file(fmt::format("{}/{}", draft.path(), kContentsFile), contents);
      })
      .and_then([&] { return draft.rename_to(backup, 0); });
}

Fallible<> check_backup(const std::string& backup) {
  const Fallible<std::string> expected = read_file(fmt::format("{}/{}", backup, kContentsFile));
  if (!expected) return failure(fmt::format("{} is not a backup: {}", backup, expected.error()));
  if (Fallible<> format = check_format(backup); !format) return format;
  if (describe_files(backup) != *expected) {
    return failure(
        fmt::format("{} is damaged: its files are not those that {} lists", backup, kContentsFile));
  }
  return {};
}

Fallible<Restored> restore(const std::string& backup, const std::string& folder, const Irreversible& keep,
                           const Clock& clock) {
  if (Fallible<> whole = check_backup(backup); !whole) return failure(whole.error());
  if (const Fallible<Descriptor> free = lock_folder(folder); !free) return failure(free.error());
  const bool held_store = holds_store(folder);
  const Fallible<std::unique_ptr<Database>> current = Database::open(folder, {}, clock);
  if (!current) return unreadable(folder, current.error());

  Draft draft(folder);
  const Fallible<std::unique_ptr<Database>> copy = draft.fill_from(backup, clock);
  if (!copy) return failure(copy.error());
  const Fallible<std::uint64_t> kept = carry_over(keep, **current, **copy);
  if (!kept) return unreadable(folder, kept.error());

  const Descriptor old_lock = (*current)->close();
  const Descriptor new_lock = (*copy)->close();
  Restored restored{.entries_kept = *kept};
  Fallible<> swapped = draft.rename_to(folder, RENAME_EXCHANGE);
  if (swapped && held_store) {
    draft.spare();  // It now names the old store.
    restored.replaced_folder = fmt::format("{}+replaced-{}", folder, unix_millis(clock.now()));
    swapped = draft.rename_to(restored.replaced_folder, 0);
  }
  if (!swapped) return failure(swapped.error());
  return restored;
}

}  // namespace adstate::store::disk
