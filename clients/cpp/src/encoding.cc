#include "encoding.h"

#include <openssl/evp.h>

#include <algorithm>

namespace adstate::client {
namespace {

void append_hex(std::string& out, std::string_view prefix, char byte) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  const auto value = static_cast<unsigned char>(byte);
  out.append(prefix).append({kDigits[value >> 4U], kDigits[value & 15U]});
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  // OpenSSL reads "=" anywhere as zero bits, and skips outer white space.
  const std::size_t padding = text.ends_with("==") ? 2 : (text.ends_with('=') ? 1 : 0);
  if (text.size() % 4 != 0 || text.find('=') < text.size() - padding) return std::nullopt;
  std::string bytes(text.size() / 4 * 3, '\0');
  const int count =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  if (count != static_cast<int>(bytes.size())) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

std::string to_query_value(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '-') {
      out += c;
    } else {
      append_hex(out, "%", c);
    }
  }
  return out;
}

void append_quoted(std::string& json, std::string_view text) {
  const auto is_special = [](char c) { return c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' '; };
  json += '"';
  while (true) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if(text, is_special) - text.begin());
    json += text.substr(0, plain);
    if (plain == text.size()) break;
    if (text[plain] == '"' || text[plain] == '\\') {
      json.append({'\\', text[plain]});
    } else if (text[plain] == '\n') {
      json += "\\n";
    } else {
      append_hex(json, "\\u00", text[plain]);
    }
    text.remove_prefix(plain + 1);
  }
  json += '"';
}

}  // namespace adstate::client
