#pragma once

#include <optional>

#include "store/store.h"

// When transactions on one key collide, Cassandra often answers one with a timeout at once, not knowing
// whether it applied. Each row therefore names the version that it replaced, and a serial read tells what
// happened.
namespace adstate::store::cassandra {

inline constexpr Version kNoRow = 0;

struct RowVersions {
  Version version = kNoRow;
  Version replaced = kNoRow;  // An unconditional write does not know, and gives its own version.
};

enum class Verdict { kApplied, kLost, kSendAgain, kUnknown };

// The versions that a write stores, and those read after its timeout.
constexpr Verdict judge(RowVersions written, RowVersions found) {
  if (found.version == written.version || found.replaced == written.version) return Verdict::kApplied;
  const bool unconditional = written.replaced == written.version;
  if (unconditional || found.version == written.replaced) return Verdict::kSendAgain;
  if (found.version != kNoRow && found.replaced == written.replaced) return Verdict::kLost;
  return Verdict::kUnknown;
}

}  // namespace adstate::store::cassandra
