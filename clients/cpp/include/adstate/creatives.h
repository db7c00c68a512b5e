#pragma once

#include "adstate/storage.h"

// Ads, through /cache, for tools. Each call makes its own connection. Of the options they use the URL, the
// proofs, ca_file and the timeout.
namespace adstate::client {

// Gives the id. An empty key asks the server for one. An ad takes no condition: it is never overwritten.
Result<std::string> put_creative(const Options& options, std::string_view key, const Write& write);
// A miss is nullopt.
Result<std::optional<std::string>> get_creative(const Options& options, std::string_view id);

}  // namespace adstate::client
