#pragma once

#include "store/remote/driver.h"

namespace adstate::store::remote {

// Refuses keyspaces of one remote store if a key of one could reach an entry of another, or if the backend
// has no such format.
Fallible<> admit_keyspaces(std::span<const Keyspace> keyspaces, const Driver& driver, bool has_key_secret);

}  // namespace adstate::store::remote
