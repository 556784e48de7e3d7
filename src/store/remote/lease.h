#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "store/remote/manifest.h"

namespace tunewright::remote {

// The right to write a remote experiment. It assumes only that a finished write shows in a later
// listing. A driver writes and then lists, both to claim and to publish, so of two drivers at least
// one sees the other. A later claim wins, and is made only once the holder has stopped publishing.
//
// As an ObjectStore, it passes a write on only if the lease was renewed recently.
class Lease final : public ObjectStore {
 public:
  // Claims the experiment. Throws StorageError, naming the holder, if there is a living one.
  // `dead_tokens` are those of drivers that are known to have ended, and so are not waited for.
  Lease(std::shared_ptr<ObjectStore> store, double duration_s,
        const std::set<std::string>& dead_tokens);
  // Publishes the inherited files under this driver's token, and starts the heartbeat.
  void start();

  // What the previous driver left, with that driver's version.
  [[nodiscard]] const Manifest& inherited() const { return inherited_; }
  [[nodiscard]] Manifest manifest() const;
  // Publishes a changed manifest and removes the older ones. If it throws, the change may still be
  // published later.
  void publish(const std::function<void(Manifest&)>& change);
  // Lets the next driver start at once. Nothing may be written afterwards.
  void release();
  [[nodiscard]] bool is_lost() const { return is_lost_; }
  // Throws StorageError if another driver has taken over. Never waits.
  void require_held() const;

  [[nodiscard]] std::string name() const override { return store_->name(); }
  void upload(std::span<const Transfer> transfers) override;
  void download(std::span<const Transfer> transfers) override { store_->download(transfers); }
  [[nodiscard]] std::vector<Object> list(const std::string& folder) override {
    return store_->list(folder);
  }
  void copy(std::span<const Copy> copies) override;
  void remove(const std::string& key) override;
  void remove_folder(const std::string& folder) override;
  void cancel() override { store_->cancel(); }

 private:
  void wait_for_expiry(const Manifest& holder) const;
  void claim(std::int64_t holders_epoch);
  void renew();
  void confirm();
  void keep_alive(const std::stop_token& stop);
  [[nodiscard]] bool is_older_than(double share) const;

  std::shared_ptr<ObjectStore> store_;
  double duration_s_;
  Manifest inherited_;
  mutable std::mutex mutex_;  // held throughout a publication
  Manifest manifest_;
  std::atomic<double> confirmed_at_ = 0;
  std::atomic<bool> is_lost_ = false;
  std::jthread heartbeat_;
};

// Sleeps, unless or until a stop is requested. False in that case.
bool sleep_unless_stopped(const std::stop_token& stop, double seconds);

}  // namespace tunewright::remote
