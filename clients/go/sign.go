package storage

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// ParsePrivateKey reads the file that `adstate keygen` makes: Ed25519, as PKCS #8 PEM.
func ParsePrivateKey(text []byte) (ed25519.PrivateKey, error) {
	if block, _ := pem.Decode(bytes.TrimPrefix(text, []byte("\uFEFF"))); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, invalid("the private key is not unencrypted Ed25519 in PEM: `adstate keygen` makes one")
}

// sign adds an RFC 9421 signature, which is good for one use.
func sign(message *http.Request, call request, caller string, key ed25519.PrivateKey) error {
	var nonce [18]byte
	if _, err := rand.Read(nonce[:]); err != nil {
		return fmt.Errorf("%w: %v", ErrUnavailable, err)
	}
	toBase64 := base64.StdEncoding.EncodeToString
	digest := sha256.Sum256(call.body)
	message.Header.Set("Content-Digest", "sha-256=:"+toBase64(digest[:])+":")

	var names []string
	var base bytes.Buffer
	cover := func(name, value string) {
		names = append(names, `"`+name+`"`)
		fmt.Fprintf(&base, "%q: %s\n", name, value)
	}
	cover("@method", message.Method)
	cover("@path", message.URL.EscapedPath())
	cover("@query", "?"+call.query)
	cover("content-digest", message.Header.Get("Content-Digest"))
	if call.condition.header != "" {
		cover(call.condition.header, call.condition.value)
	}
	parameters := fmt.Sprintf(`(%s);created=%d;nonce=%q;alg="ed25519";keyid=%q`,
		strings.Join(names, " "), time.Now().Unix(), toBase64(nonce[:]), caller)
	base.WriteString(`"@signature-params": ` + parameters)

	message.Header.Set("Signature-Input", "sig1="+parameters)
	message.Header.Set("Signature", "sig1=:"+toBase64(ed25519.Sign(key, base.Bytes()))+":")
	return nil
}
