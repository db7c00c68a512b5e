#pragma once

#include <functional>

#include "store/cassandra/settings.h"
#include "store/remote/protocol.h"

namespace adstate::store::cassandra {

class CqlProtocol final : public remote::Protocol {
 public:
  // The settings outlive it.
  CqlProtocol(const Settings& settings, std::function<void()> on_nodes_changed)
      : settings_(settings), on_nodes_changed_(std::move(on_nodes_changed)) {}

  remote::Frame frame(std::string_view input) const override { return find_frame(input); }
  Task<Fallible<>> greet(remote::Greeting& greeting) override;
  std::string heartbeat() const override { return options_request(); }
  std::size_t stream_ids() const override { return kStreamIds; }
  void set_stream_id(std::span<char> request, std::uint16_t id) const override {
    stamp_stream_id(request, id);
  }
  void on_event(std::string_view /*frame*/) override { on_nodes_changed_(); }

 private:
  static constexpr std::size_t kStreamIds = 32768;  // The negative ones are the server's.

  const Settings& settings_;
  std::function<void()> on_nodes_changed_;
};

}  // namespace adstate::store::cassandra
