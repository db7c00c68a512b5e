#pragma once

#include "store/cassandra/settings.h"
#include "store/remote/driver.h"

namespace adstate::store::cassandra {

std::unique_ptr<remote::RawStore> open_table(Settings settings, const remote::Opening& opening);

}  // namespace adstate::store::cassandra
