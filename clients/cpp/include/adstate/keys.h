#pragma once

#include "adstate/result.h"

namespace adstate::client {

struct KeyPair {
  std::string private_key;  // Ed25519, as PKCS #8 PEM: for Options::private_key.
  std::string public_key;   // Base64: for the server's callers.<name>.public_key.
};

Result<KeyPair> generate_key_pair();

}  // namespace adstate::client
