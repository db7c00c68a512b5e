#pragma once

#include <condition_variable>
#include <thread>

#include "store/disk/call.h"
#include "store/disk/upkeep.h"
#include "store/disk/writer.h"

namespace adstate::store::disk {

struct ChangeCall : Call {
  Change change;
};

// The thread that writes. Whatever arrives from any loop during one sync shares the next.
class Committer {
 public:
  Committer(Database& database, Ledger& ledger, Upkeep& upkeep);
  ~Committer();

  // Any thread. False if the queue is full.
  bool submit(std::shared_ptr<ChangeCall> call);

  std::uint64_t groups() const { return groups_; }
  std::uint64_t changes() const { return changes_; }

 private:
  using Group = std::vector<std::shared_ptr<ChangeCall>>;
  void run();
  bool take(Group& group, Deadline deadline);
  void commit(Group& group);

  Writer writer_;
  Upkeep& upkeep_;
  std::atomic<std::uint64_t> groups_ = 0;
  std::atomic<std::uint64_t> changes_ = 0;

  std::mutex mutex_;
  std::condition_variable arrived_;
  Group queue_;
  std::size_t queued_bytes_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace adstate::store::disk
