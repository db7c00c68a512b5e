#include "store/disk/committer.h"

#include <map>

namespace adstate::store::disk {

static_assert(kMaxValueBytes + 2 * kMaxKeyBytes <= kMaxQueuedWriteBytes, "an empty queue takes any write");

Committer::Committer(Database& database, Ledger& ledger, Upkeep& upkeep)
    : writer_(database, ledger), upkeep_(upkeep), thread_(&Committer::run, this) {}

Committer::~Committer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  arrived_.notify_one();
  thread_.join();
}

bool Committer::submit(std::shared_ptr<ChangeCall> call) {
  const Change& change = call->change;
  const std::size_t bytes = change.key.size() + (change.value ? change.value->size() : 0);
  std::unique_lock lock(mutex_);
  if (queue_.size() >= kMaxQueuedWrites || queued_bytes_ + bytes > kMaxQueuedWriteBytes) return false;
  const bool first = queue_.empty();
  queue_.push_back(std::move(call));
  queued_bytes_ += bytes;
  lock.unlock();
  if (first) arrived_.notify_one();
  return true;
}

void Committer::run() {
  Group group;
  Deadline next_upkeep = steady_now();
  while (take(group, next_upkeep)) {
    if (!group.empty()) commit(group);
    if (steady_now() >= next_upkeep) {
      upkeep_.attend();
      next_upkeep = deadline_in(kUpkeepInterval);
    }
  }
}

bool Committer::take(Group& group, Deadline deadline) {
  std::unique_lock lock(mutex_);
  arrived_.wait_until(lock, deadline, [this] { return stopping_ || !queue_.empty(); });
  group.swap(queue_);
  queued_bytes_ = 0;
  return !stopping_ || !group.empty();
}

void Committer::commit(Group& group) {
  const SteadyTime now = steady_now();
  std::vector<Change*> wanted;
  wanted.reserve(group.size());
  for (const std::shared_ptr<ChangeCall>& call : group) {
    if (call->deadline > now) wanted.push_back(&call->change);
  }
  writer_.commit(wanted, upkeep_.short_of_space());
  ++groups_;
  changes_ += wanted.size();

  std::map<Caller*, std::vector<std::shared_ptr<Call>>> by_caller;
  for (std::shared_ptr<ChangeCall>& call : group) {
    Caller* caller = call->caller;
    by_caller[caller].push_back(std::move(call));
  }
  group.clear();
  for (auto& [caller, calls] : by_caller) caller->finish(std::move(calls));
}

}  // namespace adstate::store::disk
