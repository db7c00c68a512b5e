#include "app/store_types.h"

#include <fmt/core.h>

#include <algorithm>

#if __has_include("store/aerospike/plan.h")
#include "store/aerospike/plan.h"
#endif
#if __has_include("store/cassandra/plan.h")
#include "store/cassandra/plan.h"
#endif
#if __has_include("store/disk/plan.h")
#include "store/disk/plan.h"
#endif
#if __has_include("store/ignite/plan.h")
#include "store/ignite/plan.h"
#endif
#if __has_include("store/memcached/plan.h")
#include "store/memcached/plan.h"
#endif
#if __has_include("store/memory/plan.h")
#include "store/memory/plan.h"
#endif
#if __has_include("store/redis/plan.h")
#include "store/redis/plan.h"
#endif

namespace adstate::app {
namespace {

struct StoreType {
  std::string_view name;
  store::Plan (*plan)(config::Section);
};

// In each, the first is the default.
constexpr auto kStoreTypes = std::to_array<StoreType>({
#if __has_include("store/disk/plan.h")
    {"disk", store::plan_disk},
#else
    {"disk", nullptr},
#endif
#if __has_include("store/memory/plan.h")
    {"memory", store::plan_memory},
#else
    {"memory", nullptr},
#endif
#if __has_include("store/redis/plan.h")
    {"redis", store::plan_redis},
#else
    {"redis", nullptr},
#endif
#if __has_include("store/memcached/plan.h")
    {"memcached", store::plan_memcached},
#else
    {"memcached", nullptr},
#endif
#if __has_include("store/cassandra/plan.h")
    {"cassandra", store::plan_cassandra},
#else
    {"cassandra", nullptr},
#endif
#if __has_include("store/aerospike/plan.h")
    {"aerospike", store::plan_aerospike},
#else
    {"aerospike", nullptr},
#endif
#if __has_include("store/ignite/plan.h")
    {"ignite", store::plan_ignite},
#else
    {"ignite", nullptr},
#endif
});
constexpr auto kGoBackendTypes = std::to_array<StoreType>({
#if __has_include("store/memory/plan.h")
    {"memory", store::plan_memory},
#else
    {"memory", nullptr},
#endif
#if __has_include("store/redis/plan.h")
    {"redis", store::plan_go_redis},
#else
    {"redis", nullptr},
#endif
#if __has_include("store/memcached/plan.h")
    {"memcache", store::plan_go_memcache},
#else
    {"memcache", nullptr},
#endif
#if __has_include("store/cassandra/plan.h")
    {"cassandra", store::plan_go_cassandra},
#else
    {"cassandra", nullptr},
#endif
#if __has_include("store/aerospike/plan.h")
    {"aerospike", store::plan_go_aerospike},
#else
    {"aerospike", nullptr},
#endif
#if __has_include("store/ignite/plan.h")
    {"ignite", store::plan_go_ignite},
#else
    {"ignite", nullptr},
#endif
});

const StoreType& read_type(config::Section block, std::span<const StoreType> types) {
  std::vector<std::string_view> names(types.size());
  std::ranges::transform(types, names.begin(), &StoreType::name);
  return *std::ranges::find(types, block.choice("type", names), &StoreType::name);
}

}  // namespace

StoreCatalog::Configured read_store(config::Section block) {
  const StoreType& type = read_type(block, kStoreTypes);
  if (block.present() && !block.has("type")) block.reject("type", "is required");
  return {
      .block = block, .type = std::string(type.name), .plan = type.plan ? type.plan(block) : store::Plan()};
}

StoreCatalog::Configured read_go_backend(config::Section backend) {
  const StoreType& type = read_type(backend, kGoBackendTypes);
  for (const StoreType& other : kGoBackendTypes) {
    if (&other != &type) backend.ignore(other.name, fmt::format("backend.type is {}", type.name));
  }
  return {.block = backend,
          .type = std::string(type.name),
          .plan = type.plan ? type.plan(backend.section(type.name)) : store::Plan()};
}

}  // namespace adstate::app
