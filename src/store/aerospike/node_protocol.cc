#include "store/aerospike/node_protocol.h"

namespace adstate::store::aerospike {

Task<Fallible<>> NodeProtocol::greet(remote::Greeting& greeting) {
  if (settings_.user.empty()) co_return Fallible<>();
  const Fallible<std::string> frame =
      co_await greeting.exchange(login_request(settings_.user, settings_.credential.reveal()));
  if (!frame) co_return failure(frame.error());
  const std::optional<Status> status = decode_login(*frame);
  if (!status) co_return failure("its reply is not Aerospike's");
  // As in Aerospike's own clients, a password does no harm where the server wants none.
  if (status == Status::kOk || status == Status::kSecurityNotEnabled ||
      status == Status::kSecurityNotSupported) {
    co_return Fallible<>();
  }
  co_return failure(describe(*status));
}

}  // namespace adstate::store::aerospike
