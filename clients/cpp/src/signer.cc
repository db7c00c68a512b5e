#include "signer.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <ctime>

#include "adstate/keys.h"
#include "encoding.h"

namespace adstate::client {
namespace {

constexpr std::size_t kNonceBytes = 18;
constexpr std::size_t kPublicKeyBytes = 32;
constexpr std::size_t kSignatureBytes = 64;

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

unsigned char* writable(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }
const unsigned char* readable(const std::string& bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// Without this, OpenSSL would ask at the terminal for an encrypted key's password.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

}  // namespace

Result<KeyPair> generate_key_pair() {
  const std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const Bio pem(BIO_new(BIO_s_mem()), BIO_free);
  std::string public_key(kPublicKeyBytes, '\0');
  std::size_t size = public_key.size();
  if (!key || EVP_PKEY_get_raw_public_key(key.get(), writable(public_key), &size) != 1 ||
      PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return fail(ErrorCode::kUnavailable, "OpenSSL cannot make an Ed25519 key");
  }
  char* text = nullptr;
  const auto length = static_cast<std::size_t>(BIO_get_mem_data(pem.get(), &text));
  return KeyPair{.private_key = std::string(text, length), .public_key = to_base64(public_key)};
}

Result<Signer> Signer::create(std::string caller, std::string_view private_key_pem) {
  if (caller.empty()) return fail(ErrorCode::kInvalid, "a private key needs the name of its caller");
  const Bio pem(BIO_new_mem_buf(private_key_pem.data(), static_cast<int>(private_key_pem.size())), BIO_free);
  Signer signer;
  signer.caller_ = std::move(caller);
  signer.key_.reset(PEM_read_bio_PrivateKey(pem.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  if (signer.key_ && EVP_PKEY_get_id(signer.key_.get()) == EVP_PKEY_ED25519) return signer;
  ERR_clear_error();
  return fail(ErrorCode::kInvalid,
              "the private key is not unencrypted Ed25519 in PEM: `adstate keygen` makes one");
}

Result<std::vector<Header>> Signer::sign(const Request& request, std::string_view path) const {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(readable(request.body), request.body.size(), writable(digest));
  const Header content_digest{"content-digest", "sha-256=:" + to_base64(digest) + ":"};

  std::string names;
  std::string base;
  const auto cover = [&](const std::string& name, std::string_view value) {
    names += (names.empty() ? "\"" : " \"") + name + '"';
    base.append('"' + name + "\": ").append(value) += '\n';
  };
  cover("@method", request.method);
  cover("@path", path);
  cover("@query", request.query.empty() ? "?" : request.query);
  cover(content_digest.name, content_digest.value);
  for (const Header& condition : request.conditions) cover(condition.name, condition.value);

  std::string nonce(kNonceBytes, '\0');
  const bool random = RAND_bytes(writable(nonce), kNonceBytes) == 1;
  std::string parameters = "(" + names + ");created=" + std::to_string(std::time(nullptr)) + ";nonce=\"" +
                           to_base64(nonce) + R"(";alg="ed25519";keyid=)";
  append_quoted(parameters, caller_);
  base += "\"@signature-params\": " + parameters;

  std::string signature(kSignatureBytes, '\0');
  std::size_t size = signature.size();
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!random || EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), writable(signature), &size, readable(base), base.size()) != 1) {
    return fail(ErrorCode::kUnavailable, "OpenSSL cannot sign");
  }
  return std::vector<Header>{content_digest,
                             {"signature-input", "sig1=" + parameters},
                             {"signature", "sig1=:" + to_base64(signature) + ":"}};
}

}  // namespace adstate::client
