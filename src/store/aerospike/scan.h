#pragma once

#include "store/aerospike/wire.h"
#include "store/remote/raw_store.h"

// Listing a set, partition by partition. A node scans a run of partitions in parallel and stops anywhere at
// the limit, so only a run that ends below it is known to be whole. The run therefore shrinks and grows to
// fit.
namespace adstate::store::aerospike {

inline constexpr std::size_t kScanRecords = 128;  // Of the largest default values, half of kMaxReplyBytes.

// An empty cursor is the start.
std::optional<Scan> parse_cursor(std::string_view cursor);

// The records are in the order received.
remote::RawPage page_of(const Scan& scan, std::vector<Message> records, std::size_t limit);

}  // namespace adstate::store::aerospike
