#pragma once

#include <curl/curl.h>

#include <mutex>

#include "adstate/storage.h"
#include "signer.h"

namespace adstate::client {

// Sends requests with the caller's proofs. Any thread.
class Transport {
 public:
  static Result<std::unique_ptr<Transport>> create(const Options& options);

  // Any status is a Response.
  Result<Response> send(const Request& request, Deadline deadline);

 private:
  using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
  Result<std::vector<Header>> headers_for(const Request& request) const;
  Handle take_handle();
  void keep_handle(Handle handle);

  std::string url_;
  std::string path_prefix_;
  std::string ca_file_;
  std::chrono::milliseconds timeout_{};
  std::vector<Header> proofs_;
  std::optional<Signer> signer_;

  std::mutex mutex_;
  std::vector<Handle> idle_;  // Each holds a connection.
};

}  // namespace adstate::client
