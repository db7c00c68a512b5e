#pragma once

#include "store/store.h"

// What the disk store keeps in RocksDB. Integers are big-endian, and times are Unix milliseconds.
//
//   key                              payload
//   'e' keyspace 0x00 key            an entry's value
//   'u' keyspace 0x00 time:8         bytes:8, the size of the entries that stop counting at that time
//
// Every record is its payload and then this trailer, so that a read copies the value once:
//
//   kind:1 version:8 written_at:8 expires_at:8
namespace adstate::store::disk {

// In the folder's FORMAT file. Raise it when an older release could misread the folder.
inline constexpr int kFormatVersion = 1;

inline constexpr char kEntryTag = 'e';
inline constexpr char kUsageTag = 'u';
inline constexpr std::size_t kTrailerBytes = 25;

struct Trailer {
  Kind kind = Kind::kOpaque;
  Version version = 0;
  WallTime written_at;
  WallTime expires_at;
};

std::string key_prefix(char tag, std::string_view keyspace);

void append_trailer(std::string& record, const Trailer& trailer);
// Nothing if the bytes are not a record.
std::optional<Trailer> read_trailer(std::string_view record);
Result<Lookup> read_entry(std::string record, WallTime now);

}  // namespace adstate::store::disk
