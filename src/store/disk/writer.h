#pragma once

#include <unordered_map>

#include "store/backend.h"
#include "store/disk/database.h"
#include "store/disk/ledger.h"

namespace adstate::store::disk {

// A put or an erase. It owns its bytes, since its caller may give up before it is done.
struct Change {
  static Change put(const Keyspace& keyspace, const Write& write);
  static Change erase(const Keyspace& keyspace, std::string_view key, std::optional<Version> if_version);

  const Keyspace* keyspace = nullptr;
  std::string key;                   // As stored.
  std::optional<std::string> value;  // None for an erase.
  Kind kind = Kind::kOpaque;
  WallTime expires_at;
  Condition condition;
  bool new_key = false;

  struct Outcome {
    bool applied = false;
    bool existed = false;
    Version version = 0;
  };
  Result<Outcome> outcome = tl::unexpected(Error::kTimeout);
};

// Decides changes and stores them. As the only writer, it needs no lock between a check and its write.
class Writer {
 public:
  Writer(Database& database, Ledger& ledger);

  // Applies the changes in order with one sync, and sets their outcomes. When the disk is short of space,
  // entries may only shrink.
  void commit(std::span<Change* const> changes, bool short_of_space);

 private:
  struct Held {
    Version version = 0;
    WallTime expires_at;
    Charge charge;
  };
  Result<Change::Outcome> apply(Change& change, WallTime now, bool short_of_space);
  Result<std::optional<Held>> find(const Change& change);
  bool within_quota(const Keyspace& keyspace, std::uint64_t growth, WallTime now);

  Database& database_;
  Ledger& ledger_;
  Version next_version_;
  rocksdb::WriteBatch batch_;
  std::unordered_map<std::string_view, std::optional<Held>> in_batch_;
};

}  // namespace adstate::store::disk
