#pragma once

#include "store/backend.h"
#include "store/memory/codec.h"

namespace adstate::store::memory {

struct Settings {
  std::uint64_t max_bytes = 0;
  Compression compression = Compression::kFast;
  bool snapshot = true;
};

// Each keyspace's own quota, or else an even share of what the others leave.
Fallible<std::vector<std::uint64_t>> share_budget(std::uint64_t max_bytes,
                                                  std::span<const Keyspace> keyspaces);

Fallible<std::unique_ptr<Backend>> start_backend(const Settings& settings, const BackendContext& context);

}  // namespace adstate::store::memory
