#pragma once

#include "store/memcached/servers.h"

namespace adstate::store::memcached {

std::unique_ptr<remote::RawStore> open_memcached(const Settings& settings, const remote::Opening& opening);

}  // namespace adstate::store::memcached
