#pragma once

#include "store/aerospike/settings.h"
#include "store/remote/driver.h"

namespace adstate::store::aerospike {

std::unique_ptr<remote::RawStore> open_records(Settings settings, const remote::Opening& opening);

}  // namespace adstate::store::aerospike
