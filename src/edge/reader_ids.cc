#include "edge/reader_ids.h"

#include <algorithm>

#include "edge/browser.h"
#include "edge/pull_sync.h"

namespace adstate::edge {
namespace {

using State = identity::Reading::State;

identity::Offer offer_of(const Visit& visit, const identity::BrowserIds& ids) {
  // A slow upload must not make old cookies look newer than those of a request that began after it.
  const auto waited = std::chrono::floor<Millis>(steady_now() - visit.exchange.arrived());
  return identity::make_offer(ids, visit.settings().ec, visit.state.clock.now() - waited);
}

identity::Profile profile_of(const Visit& visit, const geo::Location& location,
                             const consent::Verdict& verdict) {
  std::string_view fingerprint = visit.fingerprint();
  identity::Profile profile{.tcf = verdict.forwarded.tcf,
                            .gpp = verdict.forwarded.gpp,
                            .country = location.country,
                            .region = location.region,
                            .publisher_domain = visit.settings().domain,
                            .ja4_class = take_until(fingerprint, '_')};
  if (const Platform* platform = platform_of(visit.headers().value("User-Agent"))) {
    profile.is_mobile = platform->mobile ? 1 : 0;
    profile.platform_class = platform->name;
  }
  return profile;
}

// Takes one from what the client's address may add to the store.
bool may_add_record(const Visit& visit) {
  const auto per_minute = static_cast<double>(visit.settings().mints_per_minute);
  return visit.within(visit.state.limits.mints, {.per_second = per_minute / 60, .burst = per_minute});
}

Task<MintOutcome> mint_id(Visit& visit, const identity::Profile& profile, Deadline deadline) {
  if (!may_add_record(visit)) co_return MintOutcome::kRateLimited;
  const identity::Offer offer = offer_of(visit, browser_ids(visit));
  const auto id = co_await visit.state.identities.mint(visit.settings().ec, visit.client.address, profile,
                                                       offer, deadline);
  if (!id) co_return MintOutcome::kError;
  visit.set_id_cookie(*id);
  start_pull_sync(visit, *id, [&offer](std::string_view source) {
    return std::ranges::find(offer.uids, source, &identity::OfferedUid::source) != offer.uids.end();
  });
  co_return MintOutcome::kMinted;
}

}  // namespace

bool withdraws_id(const Visit& visit) {
  const consent::Signals& signals = visit.cookies.signals;
  if (!visit.cookies.ec || !(signals.gpc || signals.tcf || signals.gpp || signals.us_privacy)) return false;
  const consent::Verdict verdict = visit.judge(visit.locate());
  if (verdict.withdraws()) visit.state.counters.decisions.count(verdict);
  return verdict.withdraws();
}

Task<> withdraw_id(Visit& visit) {
  if (const auto id = visit.id()) {
    // An import may yet bring the record, so even an unknown ID needs a tombstone. Cookies can be forged.
    const bool migrating = !visit.settings().ec.remint_unknown;
    const bool vouched = migrating && may_add_record(visit);
    const auto outcome = co_await visit.state.identities.withdraw(
        *id, visit.client.address, visit.store_deadline(),
        vouched ? identity::IfUnknown::kTombstone : identity::IfUnknown::kIgnore);
    // The cookie is then the only trace of what must still be withdrawn.
    if (outcome == identity::Withdrawal::kFailed || (migrating && !vouched)) co_return;
  }
  visit.expire_id_cookie();
}

Task<consent::Verdict> apply_consent(Visit& visit, const geo::Location& location, consent::Signals body) {
  const consent::Verdict verdict = visit.judge(location, body);
  visit.state.counters.decisions.count(verdict);
  if (verdict.withdraws() && visit.cookies.ec) co_await withdraw_id(visit);
  co_return verdict;
}

Task<> greet_reader(Visit& visit) {
  const Deadline deadline = visit.store_deadline();
  const geo::Location location = visit.locate();
  const consent::Verdict verdict = co_await apply_consent(visit, location);
  if (!verdict.allows()) co_return;
  const auto id = visit.id();
  // The browser may hold an ID. A new cookie would replace it, and leave its record beyond any withdrawal.
  if (!id && withholds_cookies(visit.request())) co_return;
  if (!visit.passes_bot_gate()) {
    if (!id) visit.state.counters.mints.count(MintOutcome::kBot);
    co_return;
  }
  if (id) {
    const identity::BrowserIds ids = browser_ids(visit);
    const identity::Reading reading = co_await sync_ids(visit, *id, ids, identity::SyncSource::kNavigation);
    if (reading.state != State::kAbsent || !visit.settings().ec.remint_unknown) co_return;
  }
  const identity::Profile profile = profile_of(visit, location, verdict);
  visit.state.counters.mints.count(co_await mint_id(visit, profile, deadline));
}

identity::BrowserIds browser_ids(const Visit& visit) {
  return {.cookie = identity::read_cookie_eids(visit.cookies.eids.value_or(""), visit.cookies.eids_stamp),
          .shared_id = visit.cookies.shared_id.value_or("")};
}

Task<identity::Reading> sync_ids(Visit& visit, const identity::EcId& id, const identity::BrowserIds& ids,
                                 identity::SyncSource source) {
  identity::Reading reading =
      co_await visit.state.identities.sync(id, offer_of(visit, ids), source, visit.store_deadline());
  if (reading.state == State::kWithdrawn) visit.expire_id_cookie();
  if (reading.live()) {
    start_pull_sync(visit, id,
                    [&reading](std::string_view partner) { return reading.record.find(partner) != nullptr; });
  }
  co_return reading;
}

Task<identity::Reading> read_record(Visit& visit, const identity::EcId& id) {
  identity::Reading reading = co_await visit.state.identities.read(id, visit.store_deadline());
  if (reading.state == State::kWithdrawn) visit.expire_id_cookie();
  co_return reading;
}

}  // namespace adstate::edge
