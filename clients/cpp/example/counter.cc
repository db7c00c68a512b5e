// Adds one to a counter that other processes may be adding to, and prints it.
//   ADSTATE_API_KEY=... counter http://127.0.0.1:2424 KEY
#include <adstate/storage.h>

#include <cstdlib>
#include <iostream>

using namespace adstate::client;
using namespace std::chrono_literals;

Result<long> add_one(Storage& storage, std::string_view key, Deadline deadline) {
  while (true) {
    const Result<std::optional<Entry>> old = storage.get(key, deadline);
    if (!old) return tl::unexpected(old.error());  // An outage is not a count of 0.
    const std::optional<Entry>& entry = *old;
    const long count = (entry ? std::atol(entry->value.c_str()) : 0) + 1;

    const std::string value = std::to_string(count);
    Write write{.type = Type::kJson, .value = value, .ttl = 24h, .if_absent = !entry};
    if (entry) write.if_match = entry->etag;
    const Result<std::string> stored = storage.put(key, write, deadline);
    if (stored) return count;
    if (stored.error().code != ErrorCode::kConflict) return tl::unexpected(stored.error());
  }
}

int main(int argc, char** argv) {
  const char* api_key = std::getenv("ADSTATE_API_KEY");
  if (argc != 3 || api_key == nullptr) {
    std::cerr << "usage: ADSTATE_API_KEY=... counter URL KEY\n";
    return 2;
  }
  Result<Storage> storage = Storage::create(
      {.url = argv[1], .application = "moduledata", .module = "counter", .api_key = api_key, .timeout = 5s});
  const Result<long> count = storage.and_then(
      [&](Storage& opened) { return add_one(opened, argv[2], std::chrono::steady_clock::now() + 5s); });
  if (!count) {
    std::cerr << count.error().message << '\n';
    return 1;
  }
  std::cout << *count << '\n';
}
