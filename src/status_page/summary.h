#pragma once

#include <string>
#include <string_view>

namespace adstate::status_page {

// The main totals in the text of /metrics, for a terminal.
std::string summarise(std::string_view metrics);

}  // namespace adstate::status_page
