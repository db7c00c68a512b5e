#pragma once

#include "store/aerospike/settings.h"
#include "store/aerospike/wire.h"

namespace adstate::store::aerospike {

class NodeProtocol final : public remote::Protocol {
 public:
  using Framer = remote::Frame (*)(std::string_view);

  // The settings outlive it.
  NodeProtocol(const Settings& settings, Framer framer) : settings_(settings), framer_(framer) {}

  remote::Frame frame(std::string_view input) const override { return framer_(input); }
  Task<Fallible<>> greet(remote::Greeting& greeting) override;
  std::string heartbeat() const override { return info_request({"node"}); }

 private:
  const Settings& settings_;
  Framer framer_;
};

}  // namespace adstate::store::aerospike
