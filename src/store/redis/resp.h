#pragma once

#include <initializer_list>
#include <vector>

#include "store/remote/protocol.h"

// RESP2, the protocol of Redis and Valkey.
namespace adstate::store::redis {

std::string command(std::initializer_list<std::string_view> words);

remote::Frame frame_reply(std::string_view input);

// Its views point into the frame.
struct Reply {
  enum class Type { kNil, kStatus, kError, kInteger, kBulk, kArray };
  Type type = Type::kNil;
  std::string_view text;  // Of all but nil and an array; an integer's digits.
  std::vector<Reply> items;

  // Nil, past the end.
  const Reply& operator[](std::size_t index) const;
  // In an array of names and values. Empty if it has no such name.
  std::string_view field(std::string_view name) const;
  bool is_error() const { return type == Type::kError; }
  // The first word of an error, else empty. The rest may quote a key or a password: never log it.
  std::string_view error_code() const;
};

// Nil, if the bytes are not a whole reply.
Reply parse_reply(std::string_view frame);

}  // namespace adstate::store::redis
