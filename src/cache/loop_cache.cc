#include "cache/loop_cache.h"

#include "base/log.h"
#include "cache/generation.h"
#include "cache/service.h"

namespace adstate::cache {
namespace {

void keep_started_store(Application& application, const Application& started) {
  const auto fixed = [](const Application& of) {
    const store::Keyspace& keyspace = of.keyspace;
    return std::tie(of.store_name, keyspace.format, keyspace.go_snappy, keyspace.java_prefix,
                    keyspace.quota_bytes);
  };
  if (fixed(application) != fixed(started)) {
    log::warn("the store, format and quota of application {} change only at a restart", application.name);
  }
  application.store_name = started.store_name;
  application.keyspace = started.keyspace;
  application.conditional = started.conditional;
}

}  // namespace

struct LoopCache::State {
  NodeState& node;
  std::vector<Application> started;
  PeerRuntime peer_runtime;
  OpenStores stores{};
  std::shared_ptr<Generation> current{};
  Service public_service{current, false};
  Service admin_service{current, true};

  void adopt(Settings settings) {
    current = std::make_shared<Generation>(std::move(settings), node, stores, peer_runtime);
  }
};

LoopCache::LoopCache(net::Loop& loop, NodeState& node, const Settings& settings, const OpenStore& open_store)
    : state_(new State{node, settings.applications, {loop, node.metrics, node.clock}}) {
  for (const Application& application : settings.applications) {
    state_->stores.emplace(application.name, open_store(application));
  }
  state_->adopt(settings);
}

LoopCache::~LoopCache() = default;

http::Service& LoopCache::public_service() { return state_->public_service; }
http::Service& LoopCache::admin_service() { return state_->admin_service; }

void LoopCache::reload(Settings newer) {
  std::vector<Application> usable;
  for (Application& application : newer.applications) {
    const auto started = std::ranges::find(state_->started, application.name, &Application::name);
    if (started == state_->started.end()) {
      log::warn("application {} is new, and will be served after a restart", application.name);
      continue;
    }
    keep_started_store(application, *started);
    usable.push_back(std::move(application));
  }
  newer.applications = std::move(usable);
  newer.go_metrics_prefix = state_->current->settings.go_metrics_prefix;
  state_->adopt(std::move(newer));
}

Task<> LoopCache::close(Deadline deadline) {
  state_->peer_runtime.closing = deadline;
  co_await state_->peer_runtime.senders.join();
  for (const auto& [name, store] : state_->stores) co_await store->close();
}

}  // namespace adstate::cache
