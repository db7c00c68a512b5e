#pragma once

#include <coroutine>
#include <deque>

#include "store/store.h"

namespace adstate::store::remote {

// A call that waits for its reply. It lives in the frame of its coroutine.
struct PendingCall {
  Deadline deadline;
  std::coroutine_handle<> waiter;
  Result<std::string> reply = tl::unexpected(Error::kUnavailable);
};

// The replies that a server owes on one connection. A null call is a reply that nobody waits for: it keeps
// its place, or its stream id, until it comes.
class PendingCalls {
 public:
  // With no stream ids, replies come in order.
  explicit PendingCalls(std::size_t stream_ids) : stream_ids_(stream_ids) {}

  std::size_t size() const { return slots_.size() - free_ids_.size(); }
  bool empty() const { return size() == 0; }
  bool out_of_ids() const { return stream_ids_ != 0 && size() == stream_ids_; }

  // Gives its stream id.
  std::uint16_t add(PendingCall* call);
  // Nothing if no such reply is owed.
  std::optional<PendingCall*> take(std::uint16_t stream_id);
  std::vector<PendingCall*> take_all();
  // Gives up on the calls that are due by `now`.
  std::vector<PendingCall*> abandon_due(SteadyTime now);
  Deadline earliest_deadline() const;

 private:
  std::size_t stream_ids_;
  std::deque<std::optional<PendingCall*>> slots_;  // In order, or by stream id with free ones empty.
  std::vector<std::uint16_t> free_ids_;
};

}  // namespace adstate::store::remote
