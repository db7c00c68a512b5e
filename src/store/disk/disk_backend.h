#pragma once

#include "store/backend.h"
#include "store/disk/settings.h"

namespace adstate::store::disk {

Fallible<std::unique_ptr<Backend>> start_backend(const BackendContext& context, const Settings& settings);

}  // namespace adstate::store::disk
