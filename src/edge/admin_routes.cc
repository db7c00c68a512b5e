#include "base/encoding.h"
#include "base/log.h"
#include "edge/admin_reports.h"
#include "edge/answers.h"
#include "edge/paths.h"
#include "edge/routes.h"
#include "transfer/lines.h"

namespace adstate::edge {
namespace {

// Enough for a script that works through privacy requests, and too slow for guessing a password.
constexpr access::Rate kAdminRate{.per_second = 5, .burst = 50};

constexpr std::string_view kNoStoreText = "the identity store did not answer";
constexpr std::string_view kNoRecordText = "this ID has no record";

bool is_operator(const Visit& visit) {
  const auto credentials = base64_decode(credentials_of(visit.headers(), "Basic").value_or(""));
  return credentials && visit.settings().admin_credentials.matches(*credentials);
}

// What follows the route's own path: empty, or a slash and an ID.
std::optional<std::string_view> argument_of(std::string_view path, std::string_view route) {
  if (!path.starts_with(route)) return std::nullopt;
  path.remove_prefix(route.size());
  if (!path.empty() && !path.starts_with('/')) return std::nullopt;
  return path;
}

enum class Purpose { kLookup, kExport };

Task<> show_reader(Visit& visit, identity::EcId id, Purpose purpose) {
  using enum identity::Reading::State;
  http::Exchange& exchange = visit.exchange;
  const identity::Reading reading = co_await visit.state.identities.read(id, visit.patient_deadline());
  if (reading.state == kAbsent) co_return co_await answer_json_error(exchange, 404, kNoRecordText);
  if (reading.state == kUnavailable) co_return co_await answer_json_error(exchange, 503, kNoStoreText);
  if (purpose == Purpose::kLookup) {
    co_return co_await exchange.respond_with(200, http::kJson, lookup_report(visit.settings(), id, reading));
  }
  if (reading.state == kUnreadable) co_return co_await answer_json_error(exchange, 500, reading.problem);
  std::string line;
  transfer::append_line(line, {id, reading.record});
  co_await exchange.respond(200, http::kJson, line);
}

Task<> erase_reader(Visit& visit, identity::EcId id) {
  using enum identity::Withdrawal;
  http::Exchange& exchange = visit.exchange;
  const auto if_unknown =
      visit.settings().ec.remint_unknown ? identity::IfUnknown::kIgnore : identity::IfUnknown::kTombstone;
  const identity::Withdrawal outcome =
      co_await visit.state.identities.erase(id, visit.patient_deadline(), if_unknown);
  if (outcome == kNoRecord) co_return co_await answer_json_error(exchange, 404, kNoRecordText);
  if (outcome == kFailed) co_return co_await answer_json_error(exchange, 503, kNoStoreText);
  if (outcome != kRepeated) log::info("an operator erased a reader");
  if (outcome == kJournalled)
    co_return co_await exchange.respond(202, http::kJson, R"({"erased":"pending"})");
  co_await exchange.respond(200, http::kJson, R"({"erased":"done"})");
}

Task<> serve_reader(Visit& visit, std::string_view argument, Purpose purpose) {
  const std::string_view method = visit.request().method;
  const bool may_erase = purpose == Purpose::kExport;
  if (method != "GET" && !(may_erase && method == "DELETE")) {
    return answer_wrong_method(visit.exchange, may_erase ? "GET, DELETE" : "GET");
  }
  const auto text = argument.empty() ? visit.cookies.ec : argument.substr(1);
  if (!text) return answer_json_error(visit.exchange, 404, "no ID in the path, and no ts-ec cookie");
  const auto id = identity::EcId::parse_any_case(*text);
  if (!id)
    return answer_json_error(visit.exchange, 400, "an ID is 64 hex digits, a dot and 6 letters or digits");
  return method == "GET" ? show_reader(visit, *id, purpose) : erase_reader(visit, *id);
}

Task<> explain_reader(Visit& visit) {
  // An operator who replays a reader's cookies is seldom in the reader's place.
  geo::Location location;
  if (auto country = http::query_parameter(visit.request().query, "country")) {
    location.country = std::move(*country);
    location.region = http::query_parameter(visit.request().query, "region").value_or("");
  } else {
    location = visit.locate();
  }
  std::optional<identity::Reading> reading;
  if (const auto id = visit.id())
    reading = co_await visit.state.identities.read(*id, visit.patient_deadline());
  co_await visit.exchange.respond_with(200, http::kJson, explanation_report(visit, location, reading));
}

}  // namespace

Task<> serve_admin(Visit& visit) {
  http::Exchange& exchange = visit.exchange;
  forbid_caching(exchange);
  if (visit.settings().admin_credentials.empty())
    return answer_json_error(exchange, 404, "identity.admin is not set");
  if (!visit.within(visit.state.limits.admin_requests, kAdminRate)) {
    return answer_json_error(exchange, 429, "rate_limit_exceeded");
  }
  if (!is_operator(visit)) {
    exchange.add_header("WWW-Authenticate", R"(Basic realm="Trusted Server")");
    return exchange.respond(401, http::kPlainText, "Unauthorized");
  }

  const std::string_view route = argument_of(visit.request().path, kAdminPrefix).value_or("");
  if (const auto argument = argument_of(route, "/ec"))
    return serve_reader(visit, *argument, Purpose::kLookup);
  if (const auto argument = argument_of(route, "/readers"))
    return serve_reader(visit, *argument, Purpose::kExport);
  if (route != "/eids" && route != "/explain") return answer_json_error(exchange, 404, "no such admin route");
  if (visit.request().method != "GET") return answer_wrong_method(exchange, "GET");
  return route == "/eids" ? exchange.respond_with(200, http::kJson, eids_report(visit))
                          : explain_reader(visit);
}

}  // namespace adstate::edge
