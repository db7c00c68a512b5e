#pragma once

#include "edge/visit.h"

// Each answers the request.
namespace adstate::edge {

inline constexpr std::size_t kMaxPageBodyBytes = 256 * 1024;  // Of /auction and /_ts/api/v1/eids.

Task<> serve_auction(Visit& visit);
Task<> serve_eids_sync(Visit& visit);
Task<> serve_identify(Visit& visit);
Task<> serve_batch_sync(Visit& visit);
Task<> serve_admin(Visit& visit);

}  // namespace adstate::edge
