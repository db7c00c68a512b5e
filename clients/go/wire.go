package storage

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"time"
	"unicode/utf8"
)

// wireEntry is an entry as the server sends it.
type wireEntry Entry

func (w wireEntry) entry(plainText bool) (*Entry, error) {
	if !w.Type.known() {
		return nil, errStrangeAnswer
	}
	entry := Entry(w)
	if w.Type == Text && !plainText {
		value, err := base64.StdEncoding.DecodeString(w.Value)
		if err != nil {
			return nil, invalid("the stored text is not base64: read it with PlainText")
		}
		entry.Value = string(value)
	}
	return &entry, nil
}

func (t Type) known() bool { return t == Text || t == JSON || t == XML }

// encoding/json would replace bytes that are not UTF-8, and so make different keys equal.
func checkKey(key string) error {
	if key == "" || !utf8.ValidString(key) {
		return invalid("the key is empty or not UTF-8")
	}
	return nil
}

func encodeWrite(application, key string, write Write, plainText bool) ([]byte, error) {
	members := map[string]any{"application": application, "key": key, "type": write.Type, "value": write.Value}
	switch {
	case !write.Type.known():
		return nil, invalid("the type must be Text, JSON or XML")
	case write.Value == "":
		return nil, invalid("the value is empty")
	case write.TTL < 0:
		return nil, invalid("the TTL is negative")
	case write.Type == Text && !plainText:
		members["value"] = []byte(write.Value) // Bytes are encoded as base64.
	case !utf8.ValidString(write.Value):
		return nil, invalid("the value is not UTF-8")
	case write.Type == JSON && !json.Valid([]byte(write.Value)):
		return nil, invalid("the value is not JSON")
	}
	if write.TTL > 0 {
		members["ttlseconds"] = int64((write.TTL-1)/time.Second) + 1
	}
	return encode(members), nil
}

func encode(members map[string]any) []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // XML would grow sixfold at each bracket.
	_ = encoder.Encode(members)  // Strings, bytes and integers cannot fail.
	return body.Bytes()
}
