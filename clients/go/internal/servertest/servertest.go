// Package servertest runs the adstate binary that ADSTATE_BINARY names, for tests.
package servertest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// APIKey belongs to the caller "keyed". The caller "signed" has Server.PrivateKey.
const APIKey = "an-api-key-for-the-go-tests"

const config = `
bind: 127.0.0.1
port: 0
admin_port: 0
threads: 1
routes: {storage_paths: [/prefix/storage]}
callers:
  keyed: {api_key: %q}
  signed: {public_key: %q}
applications:
  moduledata: {callers: [keyed, signed], max_value_bytes: 1000000, timeout_ms: 20000}
  tiny: {callers: [keyed], quota_bytes: 1000}
  slow: {callers: [keyed], max_operations_per_second: 1}
`

// Server is a running adstate.
type Server struct {
	URL        string
	PrivateKey []byte
	Process    *os.Process
}

// Start runs a server until the test ends, or skips the test.
func Start(t testing.TB) *Server {
	t.Helper()
	binary := os.Getenv("ADSTATE_BINARY")
	if binary == "" {
		t.Skip("set ADSTATE_BINARY to the absolute path of adstate")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder := t.TempDir()
	keyFile, configFile := filepath.Join(folder, "key.pem"), filepath.Join(folder, "config.yaml")
	publicKey, err := exec.Command(binary, "keygen", keyFile).Output()
	must(err)
	privateKey, err := os.ReadFile(keyFile)
	must(err)
	must(os.WriteFile(configFile, []byte(fmt.Sprintf(config, APIKey, strings.TrimSpace(string(publicKey)))), 0o600))

	command := exec.Command(binary, "serve", "--config", configFile)
	command.Dir = folder
	log, err := command.StderrPipe()
	must(err)
	must(command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	var lines string
	for scanner := bufio.NewScanner(log); !strings.Contains(lines, "is ready"); lines += scanner.Text() + "\n" {
		if !scanner.Scan() {
			t.Fatalf("adstate did not start:\n%s", lines)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	url := regexp.MustCompile(`public port: (http://[\d.:]+)`).FindStringSubmatch(lines)[1]
	return &Server{URL: url, PrivateKey: privateKey, Process: command.Process}
}
