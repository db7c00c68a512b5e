#include "store/remote/pending_calls.h"

namespace adstate::store::remote {

std::uint16_t PendingCalls::add(PendingCall* call) {
  if (free_ids_.empty()) {
    slots_.emplace_back(call);
    return static_cast<std::uint16_t>(slots_.size() - 1);
  }
  const std::uint16_t id = free_ids_.back();
  free_ids_.pop_back();
  slots_[id] = call;
  return id;
}

std::optional<PendingCall*> PendingCalls::take(std::uint16_t stream_id) {
  if (stream_ids_ == 0) {
    if (slots_.empty()) return std::nullopt;
    const std::optional<PendingCall*> first = slots_.front();
    slots_.pop_front();
    return first;
  }
  if (stream_id >= slots_.size() || !slots_[stream_id].has_value()) return std::nullopt;
  free_ids_.push_back(stream_id);
  return std::exchange(slots_[stream_id], std::nullopt);
}

std::vector<PendingCall*> PendingCalls::take_all() {
  std::vector<PendingCall*> calls = abandon_due(kNoDeadline);
  slots_.clear();
  free_ids_.clear();
  return calls;
}

std::vector<PendingCall*> PendingCalls::abandon_due(SteadyTime now) {
  std::vector<PendingCall*> due;
  for (std::optional<PendingCall*>& slot : slots_) {
    if (const PendingCall* call = slot.value_or(nullptr); call != nullptr && call->deadline <= now) {
      due.push_back(std::exchange(*slot, nullptr));
    }
  }
  return due;
}

Deadline PendingCalls::earliest_deadline() const {
  Deadline earliest = kNoDeadline;
  for (const std::optional<PendingCall*>& slot : slots_) {
    if (const PendingCall* call = slot.value_or(nullptr)) earliest = std::min(earliest, call->deadline);
  }
  return earliest;
}

}  // namespace adstate::store::remote
