#pragma once

#include <cstdint>
#include <memory>
#include <string>

// Synthetic creatives for benchmarks and tests. 60 made-up bidders, a few of them much busier than the rest,
// each with its own hosts, parameters and layout, serve 2,000 campaigns each on 5,000 sites. Every document
// has fresh random identifiers, so no two are alike. All of it is printable ASCII and line feeds.
namespace adstate::workload {

struct Creative {
  std::string text;
  bool is_json = false;  // A bid. Otherwise it is VAST.
};

// The same seeds give the same documents. One thread only.
class Generator {
 public:
  // Generators with the same `market` share bidders, whatever their `seed`. Another market is traffic that
  // has drifted.
  explicit Generator(std::uint64_t seed, std::uint64_t market = 0);
  Generator(Generator&& other) noexcept;
  ~Generator();

  // Documents are made of whole elements, so a size is met on average, and each time to within a few hundred
  // bytes. The smallest are about 500 bytes.
  std::string vast(std::size_t bytes);
  std::string bid(std::size_t bytes);  // An OpenRTB bid object, with its markup in `adm`.
  // Exactly that many random base64url characters: nothing repeats, and JSON needs no escapes.
  std::string incompressible(std::size_t bytes);

  // From 500 bytes to 200 KB. The median is about 3 KB, and the mean about 5 KB.
  std::size_t realistic_size();
  Creative realistic();  // Of that size; half are bids.

  std::string uuid();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace adstate::workload
