#pragma once

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>

namespace adstate::testing {

// The real disk, as RocksDB sees it, with a switch for each way in which a disk goes wrong.
class FaultyDisk final : public rocksdb::FileSystemWrapper {
 public:
  FaultyDisk() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}
  const char* Name() const override { return "FaultyDisk"; }

  void fail_appends(const rocksdb::IOStatus& status) {
    locked([&] { append_status_ = status; });
  }
  void fail_syncs(const rocksdb::IOStatus& status) {
    locked([&] { sync_status_ = status; });
  }
  void stall_syncs(bool stalled) {
    locked([&] { stalled_ = stalled; });
  }
  void stall_reads(bool stalled) {
    locked([&] { reads_stalled_ = stalled; });
  }
  bool a_sync_is_stalled() {
    const std::lock_guard lock(mutex_);
    return stalled_syncs_ > 0;
  }

  // Copies the folder with only the bytes that were synced.
  void copy_as_after_power_cut(const std::string& from, const std::string& to) {
    const std::lock_guard lock(mutex_);
    std::filesystem::copy(from, to);
    for (const auto& [path, bytes] : synced_bytes_) {
      const std::filesystem::path copy = to / std::filesystem::path(path).filename();
      if (path.starts_with(from) && std::filesystem::exists(copy)) std::filesystem::resize_file(copy, bytes);
    }
  }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<File>(*this, path, std::move(*file));
    return status;
  }

  rocksdb::IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->NewRandomAccessFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<Table>(*this, std::move(*file));
    return status;
  }

 private:
  class Table final : public rocksdb::FSRandomAccessFileOwnerWrapper {
   public:
    Table(FaultyDisk& disk, std::unique_ptr<rocksdb::FSRandomAccessFile> file)
        : FSRandomAccessFileOwnerWrapper(std::move(file)), disk_(disk) {}

    rocksdb::IOStatus Read(std::uint64_t offset, std::size_t count, const rocksdb::IOOptions& options,
                           rocksdb::Slice* result, char* scratch,
                           rocksdb::IODebugContext* debug) const override {
      std::unique_lock lock(disk_.mutex_);
      disk_.changed_.wait(lock, [&] { return !disk_.reads_stalled_; });
      return target()->Read(offset, count, options, result, scratch, debug);
    }

   private:
    FaultyDisk& disk_;
  };

  class File final : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(FaultyDisk& disk, std::string path, std::unique_ptr<rocksdb::FSWritableFile> file)
        : FSWritableFileOwnerWrapper(std::move(file)), disk_(disk), path_(std::move(path)) {
      disk_.locked([&] { disk_.synced_bytes_[path_] = 0; });
    }

    using FSWritableFileOwnerWrapper::Append;
    // An append that fails leaves half of its bytes, as on a disk that has just filled.
    rocksdb::IOStatus Append(const rocksdb::Slice& bytes, const rocksdb::IOOptions& options,
                             rocksdb::IODebugContext* debug) override {
      const std::lock_guard lock(disk_.mutex_);
      const bool fails = !disk_.append_status_.ok();
      const rocksdb::IOStatus status =
          target()->Append({bytes.data(), fails ? bytes.size() / 2 : bytes.size()}, options, debug);
      return fails ? disk_.append_status_ : status;
    }

    rocksdb::IOStatus Sync(const rocksdb::IOOptions& options, rocksdb::IODebugContext* debug) override {
      std::unique_lock lock(disk_.mutex_);
      ++disk_.stalled_syncs_;
      disk_.changed_.wait(lock, [&] { return !disk_.stalled_; });
      --disk_.stalled_syncs_;
      if (disk_.sync_status_.ok()) disk_.synced_bytes_[path_] = target()->GetFileSize(options, debug);
      return disk_.sync_status_;
    }
    rocksdb::IOStatus Fsync(const rocksdb::IOOptions& options, rocksdb::IODebugContext* debug) override {
      return Sync(options, debug);
    }

   private:
    FaultyDisk& disk_;
    std::string path_;
  };

  template <class Function>
  void locked(Function change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  rocksdb::IOStatus append_status_;
  rocksdb::IOStatus sync_status_;
  bool stalled_ = false;
  bool reads_stalled_ = false;
  int stalled_syncs_ = 0;
  std::map<std::string, std::uint64_t> synced_bytes_;
};

}  // namespace adstate::testing
