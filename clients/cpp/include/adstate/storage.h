#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "adstate/result.h"

// The Storage Service: keyed values that a module keeps in adstate.
namespace adstate::client {

using Deadline = std::chrono::steady_clock::time_point;

// So that a cache cannot hide other processes' writes, or expiry, for long.
inline constexpr std::chrono::milliseconds kMaxCacheAge = std::chrono::minutes(1);
inline constexpr std::size_t kMaxResponseBytes = std::size_t{64} << 20U;

struct Options {
  std::string url = "http://127.0.0.1:2424";  // What comes before /storage.
  std::string application;
  // Keys are sent as "module.<module>.<key>", as by Prebid Server Java. It has no dots. Empty: no prefix.
  std::string module;

  // Give each proof that the server lists for the caller.
  std::string api_key;
  std::string caller;  // The name under the server's `callers`. Needed to sign, or to be known by address.
  std::string private_key;  // Ed25519, as PEM.

  std::string ca_file;  // For https. Empty: the system's.
  // The most that a call takes, whatever its deadline.
  std::chrono::milliseconds timeout{1000};
  // Text travels in base64, as Prebid Server Java sends it, so it may hold any bytes. True sends it as it is,
  // to share entries with callers of /cache.
  bool plain_text = false;

  // Above 0, recent reads are kept in an LRU of this size. This object's writes are always seen; other
  // writes, and expiry, up to cache_age late.
  std::size_t cache_bytes = 0;
  std::chrono::milliseconds cache_age{1000};
};

enum class Type { kText, kJson, kXml };

struct Entry {
  Type type = Type::kText;
  std::string value;
  std::string etag;  // For a condition. Empty if the server's store has no versions.
};

struct Write {
  Type type = Type::kText;
  std::string_view value;
  std::chrono::seconds ttl{0};  // 0: the application's default.
  bool if_absent = false;
  // Only over the entry with this etag. An empty one is refused, rather than taken for no condition.
  std::optional<std::string_view> if_match;
};

// Calls block, and may be made from any number of threads. Connections are kept for reuse. Nothing is
// retried.
class Storage {
 public:
  // Checks the options. It does not connect.
  static Result<Storage> create(const Options& options);
  Storage(Storage&& other) noexcept;
  Storage& operator=(Storage&& other) noexcept;
  ~Storage();

  // A miss is nullopt. An error means that nobody knows whether there is an entry.
  Result<std::optional<Entry>> get(std::string_view key, Deadline deadline = Deadline::max());
  // One request, for up to 256 keys. The results are in their order.
  Result<std::vector<std::optional<Entry>>> get_many(std::span<const std::string> keys,
                                                     Deadline deadline = Deadline::max());
  // Gives the new etag.
  Result<std::string> put(std::string_view key, const Write& write, Deadline deadline = Deadline::max());
  // False if there was no entry.
  Result<bool> erase(std::string_view key, std::optional<std::string_view> if_match = {},
                     Deadline deadline = Deadline::max());

 private:
  struct State;
  explicit Storage(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace adstate::client
