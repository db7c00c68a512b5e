#include "store/remote/pool.h"

#include <algorithm>

namespace adstate::store::remote {
namespace {

Task<> close_and_release(std::shared_ptr<Connection> connection) { co_await connection->close(); }

}  // namespace

std::shared_ptr<Connection> Pool::at(const net::HostPort& server) {
  std::shared_ptr<Connection>& connection = connections_[server];
  if (!connection) connection = std::make_shared<Connection>(loop_, server, protocol_, options_);
  return connection;
}

void Pool::keep_only(std::span<const net::HostPort> servers) {
  for (auto at = connections_.begin(); at != connections_.end();) {
    if (std::find(servers.begin(), servers.end(), at->first) != servers.end()) {
      ++at;
      continue;
    }
    past_reconnects_ += at->second->reconnects();
    closing_.spawn(close_and_release(std::move(at->second)));
    at = connections_.erase(at);
  }
}

std::uint64_t Pool::reconnects() const {
  std::uint64_t total = past_reconnects_;
  for (const auto& [server, connection] : connections_) total += connection->reconnects();
  return total;
}

Task<> Pool::close() {
  keep_only({});
  co_await closing_.join();
}

}  // namespace adstate::store::remote
