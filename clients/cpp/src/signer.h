#pragma once

#include <openssl/evp.h>

#include <memory>

#include "message.h"

namespace adstate::client {

// RFC 9421 signatures, with Ed25519.
class Signer {
 public:
  static Result<Signer> create(std::string caller, std::string_view private_key_pem);

  // The headers that sign the request, once. `path` is as the server will see it.
  Result<std::vector<Header>> sign(const Request& request, std::string_view path) const;

 private:
  std::string caller_;
  std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace adstate::client
