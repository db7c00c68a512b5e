#include "store/cassandra/cql_protocol.h"

namespace adstate::store::cassandra {
namespace {

// Gives the opcode of a reply that is not an error.
Task<Fallible<Opcode>> greeting_step(remote::Greeting& greeting, std::string request) {
  const Fallible<std::string> frame = co_await greeting.exchange(std::move(request));
  if (!frame) co_return failure(frame.error());
  const std::optional<Reply> reply = decode_reply(*frame);
  if (!reply) co_return failure("its reply is not CQL");
  if (reply->failed_with(Fault::kBadCredentials)) co_return failure(describe(reply->fault));
  if (reply->opcode == Opcode::kError) co_return failure(std::string(reply->message));
  co_return reply->opcode;
}

}  // namespace

Task<Fallible<>> CqlProtocol::greet(remote::Greeting& greeting) {
  Fallible<Opcode> answer = co_await greeting_step(greeting, startup_request());
  if (answer == Opcode::kAuthenticate) {
    if (settings_.username.empty()) co_return failure("it asks for a password: set username and password");
    answer =
        co_await greeting_step(greeting, password_request(settings_.username, settings_.password.reveal()));
  }
  if (answer == Opcode::kReady || answer == Opcode::kAuthSuccess) {
    answer = co_await greeting_step(greeting, register_request());
  }
  if (!answer) co_return failure(answer.error());
  if (answer != Opcode::kReady)
    co_return failure("its authenticator needs more than a username and password");
  co_return Fallible<>();
}

}  // namespace adstate::store::cassandra
