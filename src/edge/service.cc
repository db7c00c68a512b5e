#include "edge/service.h"

#include "edge/answers.h"
#include "edge/browser.h"
#include "edge/paths.h"
#include "edge/reader_ids.h"
#include "edge/routes.h"

namespace adstate::edge {
namespace {

Task<> refuse(Visit& visit, int status, std::string_view text) {
  if (withdraws_id(visit)) co_await withdraw_id(visit);
  forbid_caching(visit.exchange);
  co_await visit.exchange.respond(status, http::kPlainText, text);
}

// The store works while the origin does, so a page waits only for the slower of the two.
Task<> relay_visit(Visit& visit, Proxy& proxy, bool navigation) {
  if (!proxy.seats().has_room_for_a_stream() && opens_a_stream(visit.headers()))
    co_return co_await refuse(visit, 503, "Too many streams are open\n");
  const FairShare::Seat seat = proxy.seats().take(visit.client.address, visit.is_limited());
  if (!seat.granted())
    co_return co_await refuse(visit, 429, "Too many requests in progress from this address\n");
  TaskGroup identity_work;
  if (navigation) {
    identity_work.spawn(greet_reader(visit));
  } else if (withdraws_id(visit)) {
    identity_work.spawn(withdraw_id(visit));
  }
  auto reply = co_await proxy.forward(visit.exchange, visit.arrival());
  co_await identity_work.join();
  co_await proxy.answer(visit.exchange, reply, visit.sets_id_cookie);
}

Task<> serve_script(Visit& visit) {
  if (withdraws_id(visit)) co_await withdraw_id(visit);
  http::Exchange& exchange = visit.exchange;
  const Site& site = *visit.site;
  exchange.add_header("Cache-Control", visit.sets_id_cookie ? "private, max-age=0" : "public, max-age=3600");
  exchange.add_header("ETag", site.script_etag);
  // A proxy that compresses the script marks the tag as weak.
  if (visit.headers().value("If-None-Match").find(site.script_etag) != std::string_view::npos) {
    co_return co_await exchange.respond(304);
  }
  co_await exchange.respond(200, "text/javascript; charset=utf-8", site.script);
}

Task<> route(Visit& visit) {
  const std::string_view method = visit.request().method;
  const std::string_view path = visit.request().path;
  const bool reads = method == "GET" || method == "HEAD";
  if (!path.starts_with('/')) return refuse(visit, 400, "Bad request: the target must be a path\n");
  if (path == "/auction" && method == "POST") return serve_auction(visit);
  if (path == "/health" && reads) return visit.exchange.respond(200, http::kPlainText, "ok");
  if (path == "/_ts/eids.js" && reads) return serve_script(visit);
  if (path == "/_ts/api/v1/eids") return serve_eids_sync(visit);
  if (path == "/_ts/api/v1/identify") return serve_identify(visit);
  if (path == "/_ts/api/v1/batch-sync") return serve_batch_sync(visit);
  if (is_admin_path(path)) return serve_admin(visit);

  if (path.starts_with(kIntegrationsPrefix)) {
    std::string_view rest = path.substr(kIntegrationsPrefix.size());
    const auto vendor = visit.site->integrations.find(take_until(rest, '/'));
    if (vendor != visit.site->integrations.end()) {
      if (may_leave_its_folder(rest))
        return refuse(visit, 400, "Bad request: the path must stay under its integration\n");
      return relay_visit(visit, vendor->second, false);
    }
  }
  return relay_visit(visit, visit.site->origin, is_navigation(visit.headers()));
}

}  // namespace

Service::Service(const Needs& needs, Settings settings)
    : loop_(needs.loop),
      metrics_(needs.metrics),
      state_{.clock = needs.clock,
             .limits = needs.limits,
             .identities = needs.identities,
             .counters = Counters(needs.metrics)} {
  reload(std::move(settings));
}

Task<> Service::handle(http::Exchange& exchange) {
  Visit visit(exchange, state_, site_);
  co_await route(visit);
}

void Service::reload(Settings settings) {
  site_ = std::make_shared<Site>(std::move(settings), loop_, metrics_);
}

Task<> Service::close(Deadline deadline) {
  state_.closes_at = deadline;
  co_await state_.background.join();
}

}  // namespace adstate::edge
