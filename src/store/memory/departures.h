#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "store/store.h"

namespace adstate::store::memory {

// Remembers why the latest keys left, in fixed memory, so that a miss can be explained. A cell holds 30 bits
// of a key's hash and then the reason; a row holds the last four keys that fell in it, newest first.
class Departures {
 public:
  using Row = std::array<std::uint32_t, 4>;

  explicit Departures(std::span<Row> zeroed_rows) : rows_(zeroed_rows) {}

  void note(std::uint64_t hash, Miss reason) {
    Row& row = row_of(hash);
    std::shift_right(row.begin(), row.end(), 1);
    row[0] = fingerprint(hash) | static_cast<std::uint32_t>(reason);
  }

  Miss reason(std::uint64_t hash) const {
    for (const std::uint32_t cell : row_of(hash)) {
      if ((cell & ~kReasonBits) == fingerprint(hash)) return static_cast<Miss>(cell & kReasonBits);
    }
    return Miss::kUnknown;
  }

 private:
  static constexpr std::uint32_t kReasonBits = 3;

  static std::uint32_t fingerprint(std::uint64_t hash) {
    return static_cast<std::uint32_t>(hash >> 30) & ~kReasonBits;
  }
  Row& row_of(std::uint64_t hash) const { return rows_[(hash & UINT32_MAX) * rows_.size() >> 32]; }

  std::span<Row> rows_;
};

}  // namespace adstate::store::memory
