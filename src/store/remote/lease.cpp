#include "store/remote/lease.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

#include "os/process_identity.h"
#include "tunewright/error.h"

namespace tunewright::remote {
namespace {

using Seconds = std::chrono::duration<double>;

// As shares of the lease's duration: the time between heartbeats, how long the holder may write
// after one, and the age at which a manifest counts as stale even if the machines' clocks differ.
constexpr double kRenewalShare = 0.25;
constexpr double kWritableShare = 0.5;
constexpr double kStaleShare = 15;

// The wall clock, since it goes on while the machine is suspended.
double unix_now() { return Seconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

std::string draw_token() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}", device(), device());
}

}  // namespace

bool sleep_unless_stopped(const std::stop_token& stop, double seconds) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, Seconds(seconds), [] { return false; });
  return !stop.stop_requested();
}

Lease::Lease(std::shared_ptr<ObjectStore> store, double duration_s,
             const std::set<std::string>& dead_tokens)
    : store_(std::move(store)), duration_s_(duration_s) {
  const std::optional<Manifest> holder = latest_manifest(*store_);
  if (holder && !holder->driver.empty() && !dead_tokens.contains(holder->version.token) &&
      unix_now() - holder->unix_time < kStaleShare * duration_s_) {
    wait_for_expiry(*holder);
  }
  claim(holder ? holder->version.epoch : 0);
  // Read again: whatever the holder was still allowed to publish shows by now.
  inherited_ = latest_manifest(*store_).value_or(Manifest());
  manifest_.driver = describe_own_process();
  manifest_.files = inherited_.files;
  manifest_.unsettled = inherited_.unsettled;
}

void Lease::start() {
  publish([](Manifest&) {});
  heartbeat_ = std::jthread([this](const std::stop_token& stop) { keep_alive(stop); });
}

void Lease::wait_for_expiry(const Manifest& holder) const {
  constexpr int kPolls = 20;
  for (int poll = 0; poll < kPolls; ++poll) {
    std::this_thread::sleep_for(Seconds(duration_s_ / kPolls));
    const Manifest now = latest_manifest(*store_).value_or(Manifest());
    if (now.driver.empty()) {
      return;
    }
    if (now.version != holder.version) {
      throw StorageError(fmt::format("{} is being run by {}", name(), now.driver));
    }
  }
}

void Lease::claim(std::int64_t holders_epoch) {
  const auto refuse = [&] {
    throw StorageError(fmt::format("another driver is starting on {}", name()));
  };
  const std::vector<Version> before = list_versions(*store_);
  if (std::ranges::any_of(before, [&](const Version& version) {
        return version.epoch > holders_epoch && version.serial > 1;
      })) {
    refuse();
  }
  Version& own = manifest_.version;
  own = {.epoch = before.empty() ? 1 : before.front().epoch + 1, .token = draw_token()};
  put(*store_, own.key(), "");
  if (std::ranges::any_of(list_versions(*store_), [&](const Version& version) {
        return version.epoch >= own.epoch && version != own;
      })) {
    store_->remove(own.key());
    refuse();
  }
}

Manifest Lease::manifest() const {
  const std::scoped_lock lock(mutex_);
  return manifest_;
}

void Lease::publish(const std::function<void(Manifest&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(manifest_);
  renew();
}

void Lease::release() {
  heartbeat_ = {};
  publish([](Manifest& manifest) { manifest.driver.clear(); });
}

void Lease::require_held() const {
  if (is_lost_) {
    throw StorageError(fmt::format("another driver has taken over {}, so this one stops", name()));
  }
}

void Lease::renew() {
  require_held();
  const Version& own = manifest_.version;
  ++manifest_.version.serial;
  manifest_.unix_time = unix_now();
  write_manifest(*store_, manifest_);
  const std::vector<Version> versions = list_versions(*store_);
  is_lost_ = !versions.empty() && versions.front().epoch > own.epoch;
  require_held();
  confirmed_at_ = manifest_.unix_time;
  for (const Version& version : versions) {
    if (version < own) {
      store_->remove(version.key());
    }
  }
}

bool Lease::is_older_than(double share) const {
  return std::abs(unix_now() - confirmed_at_) >= share * duration_s_;
}

void Lease::confirm() {
  require_held();
  if (is_older_than(kWritableShare)) {
    publish([](Manifest&) {});
  }
}

void Lease::keep_alive(const std::stop_token& stop) {
  while (!is_lost_ && sleep_unless_stopped(stop, kRenewalShare * duration_s_ / 4)) {
    try {
      if (is_older_than(kRenewalShare)) {
        publish([](Manifest&) {});
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next write reports it
    }
  }
}

void Lease::upload(std::span<const Transfer> transfers) {
  confirm();
  store_->upload(transfers);
}

void Lease::copy(std::span<const Copy> copies) {
  confirm();
  store_->copy(copies);
}

void Lease::remove(const std::string& key) {
  confirm();
  store_->remove(key);
}

void Lease::remove_folder(const std::string& folder) {
  confirm();
  store_->remove_folder(folder);
}

}  // namespace tunewright::remote
