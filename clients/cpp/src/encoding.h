#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace adstate::client {

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

std::string to_query_value(std::string_view text);

// The text must be UTF-8.
void append_quoted(std::string& json, std::string_view text);

}  // namespace adstate::client
