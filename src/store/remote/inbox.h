#pragma once

#include <algorithm>
#include <vector>

#include "store/remote/protocol.h"

namespace adstate::store::remote {

// Bytes received from a server, cut into frames.
class Inbox {
 public:
  // Where to read to; never empty. This ends the life of the views that take() gave.
  std::span<char> space() {
    const std::size_t kept = end_ - begin_;
    if (begin_ > 0) std::copy_n(bytes_.data() + begin_, kept, bytes_.data());
    // A read that filled the buffer means a long reply, or many: either way a larger one saves calls.
    if (kept == bytes_.size() || (end_ == bytes_.size() && end_ < kKeptBytes)) {
      bytes_.resize(2 * bytes_.size());
    } else if (kept == 0 && bytes_.size() > kKeptBytes) {
      bytes_ = std::vector<char>(kKeptBytes);
    }
    begin_ = 0;
    end_ = kept;
    return std::span(bytes_).subspan(end_);
  }
  void filled(std::size_t count) { end_ += count; }

  Frame next(const Protocol& protocol) const {
    if (begin_ == end_) return {};
    const Frame frame = protocol.frame({bytes_.data() + begin_, end_ - begin_});
    const bool endless = frame.state == Frame::State::kPartial && end_ - begin_ >= kMaxReplyBytes;
    return endless ? Frame{.state = Frame::State::kMalformed} : frame;
  }
  std::string_view take(const Frame& frame) {
    return {bytes_.data() + std::exchange(begin_, begin_ + frame.bytes), frame.bytes};
  }

 private:
  static constexpr std::size_t kFirstBytes = 8U << 10U;
  static constexpr std::size_t kKeptBytes = 256U << 10U;

  std::vector<char> bytes_ = std::vector<char>(kFirstBytes);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace adstate::store::remote
