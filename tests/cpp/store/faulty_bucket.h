#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "store/journal_fixture.h"
#include "store/remote/object_store.h"

// An object store over a real directory, and connections to it whose calls go wrong on purpose.
namespace tunewright::testing {

enum class Fault : std::uint8_t { kNone, kFailBefore, kFailInPart, kFailAfter };

// The directory that all connections share. Like a plain file system, it shows partial uploads.
class Bucket {
 public:
  explicit Bucket(fs::path root) : root_(std::move(root)) { fs::create_directories(root_); }

  [[nodiscard]] const fs::path& root() const { return root_; }

  // Called in every state that another machine could see, with the bucket locked.
  std::function<void()> after_change = [] {};
  std::recursive_mutex mutex;

 private:
  fs::path root_;
};

class Connection final : public ObjectStore {
 public:
  // Takes a call's number, from 0. It may block, which makes the call slow.
  using Plan = std::function<Fault(int call)>;

  explicit Connection(Bucket& bucket, Plan plan = {}) : bucket_(bucket), plan_(std::move(plan)) {}

  [[nodiscard]] int calls() const { return calls_; }
  [[nodiscard]] std::string name() const override { return "test://bucket"; }
  void cancel() override { is_cancelled_ = true; }

  void upload(std::span<const Transfer> transfers) override {
    call([&](bool in_part) {
      for (const auto& [file, key] : in_part ? first_half(transfers) : transfers) {
        if (!fs::exists(file)) {
          throw StorageError("cannot read " + file.native());
        }
        const std::string bytes = content_of(file);
        write_file(bucket_.root() / key, bytes.substr(0, bytes.size() / 2));
        bucket_.after_change();
        if (!in_part || key != first_half(transfers).back().key) {
          write_file(bucket_.root() / key, bytes);
          bucket_.after_change();
        }
      }
    });
  }

  void download(std::span<const Transfer> transfers) override {
    call([&](bool in_part) {
      for (const auto& [file, key] : transfers) {
        if (!fs::exists(bucket_.root() / key)) {
          throw StorageError(key + " is not in " + name());
        }
        const std::string bytes = content_of(bucket_.root() / key);
        write_file(file, in_part ? bytes.substr(0, bytes.size() / 2) : bytes);
      }
    });
  }

  void copy(std::span<const Copy> copies) override {
    std::vector<Transfer> transfers;
    for (const auto& [source, target] : copies) {
      transfers.push_back({bucket_.root() / source, target});
    }
    upload(transfers);
  }

  [[nodiscard]] std::vector<Object> list(const std::string& folder) override {
    std::vector<Object> objects;
    call([&](bool /*in_part*/) { objects = objects_in(folder); });
    return objects;
  }

  void remove(const std::string& key) override {
    call([&](bool /*in_part*/) {
      fs::remove(bucket_.root() / key);
      bucket_.after_change();
    });
  }

  void remove_folder(const std::string& folder) override {
    call([&](bool in_part) {
      const std::vector<Object> objects = objects_in(folder);
      for (const Object& object : in_part ? first_half(std::span(objects)) : std::span(objects)) {
        fs::remove(bucket_.root() / object.key);
        bucket_.after_change();
      }
    });
  }

 private:
  template <typename Item>
  static std::span<const Item> first_half(std::span<const Item> items) {
    return items.first((items.size() + 1) / 2);
  }

  [[nodiscard]] std::vector<Object> objects_in(const std::string& folder) const {
    std::vector<Object> objects;
    const std::size_t root_length = bucket_.root().native().size() + 1;
    std::error_code missing;
    for (const auto& entry : fs::recursive_directory_iterator(bucket_.root() / folder, missing)) {
      if (entry.is_regular_file()) {
        objects.push_back({entry.path().native().substr(root_length),
                           static_cast<std::int64_t>(entry.file_size())});
      }
    }
    return objects;
  }

  void call(const std::function<void(bool in_part)>& effect) {
    const int number = calls_++;
    const Fault fault = is_cancelled_ ? Fault::kFailBefore : plan_ ? plan_(number) : Fault::kNone;
    if (fault != Fault::kFailBefore) {
      const std::scoped_lock lock(bucket_.mutex);
      effect(fault == Fault::kFailInPart);
    }
    if (fault != Fault::kNone) {
      throw StorageError("the connection to " + name() + " broke");
    }
  }

  Bucket& bucket_;
  Plan plan_;
  std::atomic<int> calls_ = 0;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace tunewright::testing
