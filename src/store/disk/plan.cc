#include "store/disk/plan.h"

#include "store/disk/disk_backend.h"

namespace adstate::store {

Plan plan_disk(config::Section block) {
  constexpr std::int64_t kMaxReadThreads = 256;
  constexpr std::int64_t kHoursInAYear = 8760;
  disk::Settings settings;
  const auto read = [&](std::string_view key, std::uint64_t& setting, config::Range range) {
    setting = block.integer<std::uint64_t>(key, static_cast<std::int64_t>(setting), range);
  };
  read("cache_bytes", settings.cache_bytes, {.min = disk::kMebibyte});
  read("min_free_bytes", settings.min_free_bytes, {});
  read("read_threads", settings.read_threads, {1, kMaxReadThreads});
  settings.rewrite_interval = std::chrono::hours(
      block.integer("rewrite_interval_hours", settings.rewrite_interval.count(), {1, kHoursInAYear}));
  return {
      .traits = {.durable = true, .conditional = true, .listable = true, .ordered = true},
      .start = [settings](const BackendContext& context) { return disk::start_backend(context, settings); }};
}

}  // namespace adstate::store
