#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace adstate::testing {

// A new folder, removed with the object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  ~TempFolder();
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// A loopback port that nothing listens on, from outside the range that outgoing connections use.
std::uint16_t free_port();
// Whether something accepted a connection on the loopback port in time.
bool wait_for_port(std::uint16_t port, int seconds = 30);

// A program from PATH, with its output in `log_file`. It is killed with the object, or with this process.
class Child {
 public:
  explicit Child(const std::vector<std::string>& command, const std::string& log_file = "/dev/null");
  Child(const Child&) = delete;
  ~Child();
  void send_signal(int number) const;
  int wait();  // The exit code, or -1 after a signal.

 private:
  pid_t pid_;
};

// Makes cert.pem and key.pem in the folder: self-signed, for localhost and 127.0.0.1.
void make_certificate(const std::string& folder);

}  // namespace adstate::testing
