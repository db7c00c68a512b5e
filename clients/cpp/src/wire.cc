#include "wire.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

#include "encoding.h"

namespace adstate::client {
namespace {

constexpr std::array<std::string_view, 3> kTypeNames{"text", "json", "xml"};

// Pads the text in place, which saves the parser a copy.
simdjson::simdjson_result<simdjson::dom::element> parse_json(simdjson::dom::parser& parser,
                                                             std::string& text) {
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  return parser.parse(text);
}

tl::unexpected<Error> strange_answer() {
  return fail(ErrorCode::kUnavailable, "the answer is not adstate's: check the URL");
}

Result<Entry> entry_from(simdjson::simdjson_result<simdjson::dom::element> json, bool plain_text) {
  std::string_view type;
  std::string_view value;
  if (json["type"].get(type) != simdjson::SUCCESS || json["value"].get(value) != simdjson::SUCCESS) {
    return strange_answer();
  }
  const auto* const name = std::ranges::find(kTypeNames, type);
  if (name == kTypeNames.end()) return strange_answer();
  Entry entry{.type = static_cast<Type>(name - kTypeNames.begin())};
  if (std::string_view etag; json["etag"].get(etag) == simdjson::SUCCESS) entry.etag = etag;
  std::optional<std::string> decoded =
      entry.type == Type::kText && !plain_text ? from_base64(value) : std::string(value);
  if (!decoded) return fail(ErrorCode::kInvalid, "the stored text is not base64: read it as plain text");
  entry.value = std::move(*decoded);
  return entry;
}

ErrorCode code_for(long status) {
  switch (status) {
    case 401:
    case 403:
      return ErrorCode::kDenied;
    case 409:
    case 412:
      return ErrorCode::kConflict;
    case 429:
      return ErrorCode::kRateLimited;
    case 408:
    case 504:
    case 597:  // Go Prebid Cache's own status for a store that was too slow.
      return ErrorCode::kTimeout;
    case 507:
      return ErrorCode::kFull;
    default:
      return status / 100 == 4 || status == 501 ? ErrorCode::kInvalid : ErrorCode::kUnavailable;
  }
}

}  // namespace

Result<void> append_member(std::string& json, std::string_view name, std::string_view text) {
  if (!simdjson::validate_utf8(text))
    return fail(ErrorCode::kInvalid, "the " + std::string(name) + " is not UTF-8");
  if (!json.ends_with('{')) json += ',';
  append_quoted(json, name);
  json += ':';
  append_quoted(json, text);
  return {};
}

Result<void> append_type_and_ttl(std::string& json, const Write& write) {
  if (write.value.empty()) return fail(ErrorCode::kInvalid, "the value is empty");
  if (write.ttl.count() < 0) return fail(ErrorCode::kInvalid, "the TTL is negative");
  if (write.type == Type::kJson) {
    simdjson::dom::parser parser;
    const simdjson::error_code error = parser.parse(write.value.data(), write.value.size()).error();
    if (error != simdjson::SUCCESS) {
      return fail(ErrorCode::kInvalid,
                  std::string("the value is not JSON: ") + simdjson::error_message(error));
    }
  }
  Result<void> added = append_member(json, "type", kTypeNames.at(static_cast<std::size_t>(write.type)));
  if (write.ttl.count() > 0) json += ",\"ttlseconds\":" + std::to_string(write.ttl.count());
  return added;
}

Result<Entry> parse_entry(std::string& body, bool plain_text) {
  simdjson::dom::parser parser;
  return entry_from(parse_json(parser, body), plain_text);
}

Result<std::vector<std::optional<Entry>>> parse_entries(std::string& body, std::size_t count,
                                                        bool plain_text) {
  simdjson::dom::parser parser;
  simdjson::dom::array list;
  if (parse_json(parser, body)["entries"].get(list) != simdjson::SUCCESS || list.size() != count) {
    return strange_answer();
  }
  std::vector<std::optional<Entry>> entries;
  entries.reserve(count);
  for (const simdjson::dom::element item : list) {
    std::optional<Entry>& slot = entries.emplace_back();
    if (item.is_null()) continue;
    Result<Entry> entry = entry_from(simdjson::dom::element(item), plain_text);
    if (!entry) return tl::unexpected(entry.error());
    slot = std::move(*entry);
  }
  return entries;
}

Result<std::string> parse_creative_id(std::string& body) {
  simdjson::dom::parser parser;
  std::string_view id;
  if (parse_json(parser, body).at_pointer("/responses/0/uuid").get(id) != simdjson::SUCCESS)
    return strange_answer();
  if (id.empty()) return fail(ErrorCode::kConflict, "an ad has that key already, and is kept");
  return std::string(id);
}

tl::unexpected<Error> refusal_in(Response& response) {
  std::string message = "adstate answered " + std::to_string(response.status);
  simdjson::dom::parser parser;
  // Only adstate's own message is quoted: a proxy's error page may repeat the URL, and so the key.
  if (std::string_view reason;
      parse_json(parser, response.body)["message"].get(reason) == simdjson::SUCCESS) {
    message.append(": ").append(reason.substr(0, kMaxReasonBytes));
  } else if (response.status == 401) {
    message += ": the API key or signature is missing or wrong";
  }
  return fail(code_for(response.status), std::move(message));
}

}  // namespace adstate::client
