#include "store/remote/admission.h"

#include <fmt/core.h>

namespace adstate::store::remote {
namespace {

std::string title(const Keyspace& keyspace) {
  return keyspace.name == kIdentityKeyspace ? "identity" : "application " + keyspace.name;
}

std::string_view format_name(const Keyspace& keyspace) {
  return keyspace.format == Format::kGo ? "go" : "java";
}

std::string_view bare_prefix(const Keyspace& keyspace) {
  return keyspace.format == Format::kJava ? std::string_view(keyspace.java_prefix) : "";
}

}  // namespace

Fallible<> admit_keyspaces(std::span<const Keyspace> keyspaces, const Driver& driver, bool has_key_secret) {
  for (const Keyspace& bare : keyspaces) {
    if (bare.format == Format::kNative) continue;
    if (bare.must_keep) return failure(fmt::format("{} needs the native format", title(bare)));
    if (bare.format == Format::kJava && !driver.has_java_format) {
      return failure(
          fmt::format("{} has format java, but Java Prebid Cache has no format on {} that adstate can "
                      "share: use native or go",
                      title(bare), driver.product));
    }
    for (const Keyspace& other : keyspaces) {
      if (other.format == Format::kNative && !has_key_secret) {
        return failure(
            fmt::format("{} has format {}, whose bare keys could reach the entries of {}: set key_secret on "
                        "this store, or "
                        "give one of them another store",
                        title(bare), format_name(bare), title(other)));
      }
      if (&other != &bare && other.format != Format::kNative &&
          bare_prefix(other).starts_with(bare_prefix(bare))) {
        return failure(fmt::format(
            "{} has format {}, whose bare keys could reach the entries of {}, in format {}: give one of them "
            "the native format, or another store",
            title(bare), format_name(bare), title(other), format_name(other)));
      }
    }
  }
  return {};
}

}  // namespace adstate::store::remote
