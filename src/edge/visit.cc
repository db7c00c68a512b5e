#include "edge/visit.h"

#include <fmt/core.h>

#include "edge/browser.h"

namespace adstate::edge {
namespace {

constexpr Millis kPatientStoreTimeout{10'000};

}  // namespace

Visit::Visit(http::Exchange& current, LoopState& loop_state, std::shared_ptr<Site> current_site)
    : exchange(current),
      state(loop_state),
      site(std::move(current_site)),
      client(access::identify_client(exchange.peer(), headers(), settings().node.trusted_proxies)),
      cookies(read_cookies(headers(), settings().ec.shared_id_cookie)) {}

std::optional<identity::EcId> Visit::id() const { return identity::EcId::parse(cookies.ec.value_or("")); }

Arrival Visit::arrival() const {
  const auto scheme = client.via_trusted_proxy ? headers().find("X-Forwarded-Proto") : std::nullopt;
  // An origin builds links from the forwarded host, so a client must not choose just any.
  const std::string_view host = headers().value("Host");
  return {.client = client.address,
          .secure = scheme ? starts_with_ignore_case(*scheme, "https") : exchange.secure(),
          .host = is_on_domain(host, settings().domain) ? host : std::string_view()};
}

geo::Location Visit::locate(geo::Detail detail) const {
  return site->locator.locate(client, headers(), detail);
}

consent::Verdict Visit::judge(const geo::Location& location, const consent::Signals& body) const {
  const consent::Settings& rules = settings().consent;
  return consent::decide(rules, consent::jurisdiction_of(rules, location.country, location.region),
                         state.clock.now(), cookies.signals, body);
}

std::string_view Visit::fingerprint() const {
  return client.via_trusted_proxy ? headers().value(settings().bot_gate.fingerprint_header)
                                  : std::string_view();
}

bool Visit::passes_bot_gate() const {
  const BotGate& gate = settings().bot_gate;
  if (!gate.enabled) return true;
  return looks_like_a_reader(headers().value("User-Agent")) &&
         (gate.fingerprint_header.empty() || !fingerprint().empty());
}

bool Visit::is_limited() const {
  return settings().node.rate_limits && access::is_rate_limited(client, settings().node.rate_limit_exempt);
}

bool Visit::within(access::RateLimiter& limiter, access::Rate rate) const {
  return !is_limited() || limiter.allow(client.address, rate, exchange.arrived());
}

Deadline Visit::patient_deadline() const {
  return deadline_in(std::max(settings().store_timeout, kPatientStoreTimeout));
}

void Visit::set_id_cookie(const identity::EcId& minted) {
  add_id_cookie(minted.reveal(), identity::kEcLifetime);
}

void Visit::expire_id_cookie() { add_id_cookie("", Seconds(0)); }

void Visit::add_id_cookie(std::string_view value, Seconds lifetime) {
  exchange.add_header("Set-Cookie",
                      fmt::format("{}={}; Domain=.{}; Path=/; Secure; SameSite=Lax; Max-Age={}; HttpOnly",
                                  kEcCookie, value, settings().domain, lifetime.count()));
  sets_id_cookie = true;
}

}  // namespace adstate::edge
