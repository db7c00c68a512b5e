#pragma once

#include "base/task_group.h"
#include "identity/freshness.h"
#include "identity/records.h"
#include "identity/sync_counters.h"
#include "identity/sync_table.h"

namespace adstate::identity {

inline constexpr std::size_t kMaxSyncWriters = 4096;  // On one loop. More syncs are deferred.

// Saves browsers' UIDs, for one loop. It never sleeps or retries: what a lost write leaves unsaved, the
// browser offers again with its next request.
class Syncer {
 public:
  Syncer(Records& records, SyncTable& table, SyncCounters& counters, Rule rule = judge)
      : records_(records), table_(table), counters_(counters), rule_(rule) {}

  // Whether the new record was stored, with the offer in it.
  Task<bool> create(const EcId& id, std::string profile, const Offer& offer, WallTime now, Deadline deadline);
  // As Identities::sync().
  Task<Reading> sync(const EcId& id, Offer offer, SyncSource source, Deadline deadline);
  // Waits for the writes that this loop started.
  Task<> finish() { co_await writers_.join(); }

 private:
  Task<> write_until_idle(SyncTable::Ticket ticket, Reading base);
  Task<> write_jobs(SyncTable::Ticket& ticket, Reading& base, std::span<const SyncJob> jobs);

  Records& records_;
  SyncTable& table_;
  SyncCounters& counters_;
  Rule rule_;
  TaskGroup writers_;
};

}  // namespace adstate::identity
