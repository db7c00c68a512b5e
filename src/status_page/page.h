#pragma once

#include "http/exchange.h"

namespace adstate::status_page {

// Answers /ui and its two assets. Nothing for any other path.
std::optional<Task<>> serve(http::Exchange& exchange);

}  // namespace adstate::status_page
