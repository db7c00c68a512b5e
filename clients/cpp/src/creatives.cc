#include "adstate/creatives.h"

#include "encoding.h"
#include "transport.h"
#include "wire.h"

namespace adstate::client {
namespace {

Result<Response> send_once(const Options& options, const Request& request) {
  return Transport::create(options).and_then(
      [&](const std::unique_ptr<Transport>& transport) { return transport->send(request, Deadline::max()); });
}

Result<std::string> batch_of_one(std::string_view key, const Write& write) {
  if (write.if_absent || write.if_match) return fail(ErrorCode::kInvalid, "an ad takes no condition");
  std::string body = R"({"puts":[{)";
  return append_type_and_ttl(body, write)
      .and_then([&] { return key.empty() ? Result<void>() : append_member(body, "key", key); })
      .and_then([&] {
        if (write.type != Type::kJson) return append_member(body, "value", write.value);
        body.append(R"(,"value":)").append(write.value);
        return Result<void>();
      })
      .map([&] { return body + "}]}"; });
}

}  // namespace

Result<std::string> put_creative(const Options& options, std::string_view key, const Write& write) {
  Result<Response> response = batch_of_one(key, write).and_then([&](std::string body) {
    return send_once(options, {.method = "POST", .path = "/cache", .body = std::move(body)});
  });
  if (!response) return tl::unexpected(response.error());
  if (response->status == 200) return parse_creative_id(response->body);
  tl::unexpected<Error> refusal = refusal_in(*response);
  // The Go dialect gives its reason as a line of text.
  if (const std::string& body = response->body; !body.empty() && body[0] != '{' && body[0] != '<') {
    refusal.value().message += ": " + body.substr(0, std::min(body.find('\n'), kMaxReasonBytes));
  }
  return refusal;
}

Result<std::optional<std::string>> get_creative(const Options& options, std::string_view id) {
  if (id.empty()) return fail(ErrorCode::kInvalid, "the key is empty");
  Result<Response> response = send_once(options, {.path = "/cache", .query = "?uuid=" + to_query_value(id)});
  if (!response) return tl::unexpected(response.error());
  if (response->status == 404) return std::nullopt;
  if (response->status != 200) return refusal_in(*response);
  return std::move(response->body);
}

}  // namespace adstate::client
