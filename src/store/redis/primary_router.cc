// Routers with one primary for all keys: a fixed one, or the one that the Sentinels name.
#include "base/log.h"
#include "base/text.h"
#include "store/redis/router.h"
#include "store/remote/chore.h"
#include "store/remote/pool.h"

namespace adstate::store::redis {
namespace {

class PrimaryRouter : public Router {
 public:
  explicit PrimaryRouter(const Route& route) : pool_(route.loop, route.session, route.options) {}

  Task<Result<std::string>> send(std::string_view /*key*/, std::string_view request,
                                 Deadline deadline) override {
    if (!primary_) co_await await_first_primary(deadline);
    if (!primary_) co_return tl::unexpected(Error::kUnavailable);
    Result<std::string> frame = co_await primary_->call(request, deadline);
    // A hosted Redis fails over by pointing its name at another server, which only a new connection finds.
    if (frame && frame->starts_with("-READONLY")) primary_->reset("it has become a replica");
    co_return frame;
  }

  Task<Primaries> primaries(Deadline deadline) override {
    if (!primary_) co_await await_first_primary(deadline);
    if (!primary_) co_return Primaries();
    co_return Primaries{{primary_}, StringHash()(primary_->server().text())};
  }

  bool healthy() const override { return primary_ && primary_->up(); }
  std::uint64_t failovers() const override { return pool_.reconnects() + changes_; }
  Task<> close() override { return pool_.close(); }

  void use(const net::HostPort& server) {
    if (primary_ && primary_->server() == server) return;
    if (primary_) ++changes_;
    primary_ = pool_.at(server);
    pool_.keep_only({&server, 1});
  }

 protected:
  virtual Task<> await_first_primary(Deadline /*deadline*/) { co_return; }
  const remote::Connection* primary() const { return primary_.get(); }

 private:
  remote::Pool pool_;
  std::shared_ptr<remote::Connection> primary_;
  std::uint64_t changes_ = 0;
};

class SentinelRouter : public PrimaryRouter {
 public:
  SentinelRouter(const Route& route, std::string primary_name, Credentials credentials)
      : PrimaryRouter(route),
        addresses_(route.hosts),
        primary_name_(std::move(primary_name)),
        options_(route.options),
        session_({.credentials = std::move(credentials)}),
        sentinels_(route.loop, session_, route.options),
        watch_(route.loop, kTopologyPeriod, [this] { return find_primary(); }) {}

  Task<> close() override {
    closing_ = true;
    co_await watch_.close();
    co_await sentinels_.close();
    co_await PrimaryRouter::close();
  }

 private:
  Task<> await_first_primary(Deadline deadline) override { co_await watch_.first_run(deadline); }

  Task<> find_primary() {
    const std::string question = command({"SENTINEL", "get-master-addr-by-name", primary_name_});
    // Sentinels learn of a failover at different moments, so one is believed for as long as its answer works.
    if (primary() != nullptr && primary()->down()) ++turn_;
    for (std::size_t left = addresses_.size(); left > 0 && !closing_; --left, ++turn_) {
      const auto sentinel = sentinels_.at(addresses_[turn_ % addresses_.size()]);
      const Result<std::string> frame =
          co_await sentinel->call(question, topology_deadline(*sentinel, options_));
      if (!frame) continue;
      const Reply answer = parse_reply(*frame);
      if (const auto port = parse_number<std::uint16_t>(answer[1].text)) {
        follow({std::string(answer[0].text), *port});
        co_return;
      }
      log::warn("store {}: {} is not a Sentinel that knows the primary_name \"{}\"", options_.store_name,
                sentinel->server().text(), primary_name_);
    }
  }

  void follow(const net::HostPort& server) {
    if (primary() != nullptr && primary()->server() != server) {
      log::warn("store {}: the primary is now {}", options_.store_name, server.text());
    }
    use(server);
  }

  std::vector<net::HostPort> addresses_;
  std::string primary_name_;
  remote::ConnectionOptions options_;
  Session session_;
  remote::Pool sentinels_;
  std::size_t turn_ = 0;
  bool closing_ = false;
  remote::Chore watch_;
};

}  // namespace

std::unique_ptr<Router> route_to_one(const Route& route) {
  auto router = std::make_unique<PrimaryRouter>(route);
  router->use(route.hosts.front());
  return router;
}

std::unique_ptr<Router> route_by_sentinels(const Route& route, std::string primary_name,
                                           Credentials sentinels) {
  return std::make_unique<SentinelRouter>(route, std::move(primary_name), std::move(sentinels));
}

}  // namespace adstate::store::redis
