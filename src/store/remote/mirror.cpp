#include "store/remote/mirror.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <future>
#include <iterator>
#include <sstream>

#include "base/values.h"
#include "os/files.h"
#include "store/layout.h"
#include "store/lock.h"
#include "store/remote/direct.h"
#include "store/remote/publisher.h"
#include "store/remote/request_fetcher.h"
#include "store/result_file.h"
#include "store/store.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;
using remote::Path;
using Scope = remote::Publisher::Scope;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Copying and uploading the store takes at most about this share of the time.
constexpr double kStoreShare = 0.2;
constexpr const char* kTokenName = "token";

Path mirror_folder(const Path& experiment) { return layout::private_folder(experiment) / "mirror"; }

// Unlike the store's own lock, this one lasts until the last upload.
std::unique_ptr<WriterLock> lock_of(const Path& experiment) {
  files::make_directories(layout::private_folder(mirror_folder(experiment)));
  return std::make_unique<WriterLock>(mirror_folder(experiment));
}

// The tokens of the drivers that have run in this working copy and may have the latest manifest.
std::set<std::string> read_tokens(const Path& experiment) {
  std::istringstream lines(files::read(mirror_folder(experiment) / kTokenName).value_or(""));
  return {std::istream_iterator<std::string>(lines), {}};
}

// A stale working copy is kept, since it may hold work that was never uploaded.
void set_copy_aside(const Path& experiment) {
  Path aside;
  for (int number = 1; aside.empty() || fs::exists(aside); ++number) {
    aside = fmt::format("{}.replaced-{}", experiment.native(), number);
  }
  remote::merge_into(experiment, aside);
}

}  // namespace

class Mirror::Impl {
 public:
  Impl(std::shared_ptr<ObjectStore> store, MirrorOptions given)
      : options(std::move(given)),
        directory(options.directory.empty() ? working_copy_of(store->name())
                                            : layout::normalise(options.directory)),
        lock_(lock_of(directory)) {
    try {
      const std::set<std::string> tokens = read_tokens(directory);
      lease.emplace(std::move(store), options.lease_s, tokens);
      catch_up(tokens);
      requests_.emplace(*lease, directory);
      if (lease->inherited().has_store()) {
        remote::with_retries(std::min(options.patience_s, remote::kPatienceSeconds),
                             [&] { requests_->fetch(); });
      }
    } catch (...) {
      clean_up_unstarted();
      throw;
    }
  }

  ~Impl() {
    if (has_started_) {
      thread_.request_stop();
      if (lock_) {
        lease->cancel();
      }
    } else if (lock_) {
      clean_up_unstarted();
    }
  }

  void start(const Store& store) {
    const bool is_same_run = published_.is_same_run({.origin = store.origin()});
    for (const auto& [checkpoint, score] : store.checkpoints()) {
      const std::string& path = checkpoint.path;
      if (!checkpoint.foreign && files::is_inner_path(path) && fs::is_directory(directory / path) &&
          !(is_same_run && published_.checkpoints.contains(path))) {
        outbox->add(path);
      }
    }
    for (const std::string& path : published_.checkpoints) {
      outbox->reserve(path);
    }
    // A suspended driver may yet finish a call that writes or deletes these folders.
    for (const std::string& path : lease->inherited().unsettled) {
      outbox->reserve(path);
    }
    // An earlier run that is resumed has files there too.
    known_trials_ = lease->inherited().has_store() ? store.trial_count() : 0;
    std::packaged_task task([this](const std::stop_token& stop) { run(stop); });
    outcome_ = task.get_future();
    thread_ = std::jthread(std::move(task));
    has_started_ = true;
  }

  void fetch(const Trial& trial) {
    if (trial.number < known_trials_ && fetched_.insert(trial.plan.directory).second) {
      fetch_files(trial.plan.directory);
    }
    for (const auto& checkpoint : {trial.state.resume, trial.state.offer}) {
      if (checkpoint && files::is_inner_path(checkpoint->path) && known_trials_ > 0) {
        fetch_checkpoint(*checkpoint);
      }
      if (checkpoint && !options.keeps_stubs) {
        fetch_stub(checkpoint->path, never_cancelled);
      }
    }
  }

  // A checkpoint that the store lacks fails only its trial.
  void fetch_stub(const std::string& path, const IsCancelled& is_cancelled) {
    if (files::is_inner_path(path) && CheckpointStub::read(directory / path)) {
      const std::scoped_lock lock(fetching_);
      if (!remote::fetch_stub(*lease, directory / path, path, options.patience_s, is_cancelled)) {
        files::Folder(directory / path).remove(kStubFileName);
        warn(fmt::format("The checkpoint {} is missing from {}.", path, lease->name()));
      }
    }
  }

  std::vector<std::string> take_warnings() {
    lease->require_held();
    const std::scoped_lock lock(mutex_);
    return std::exchange(warnings_, {});
  }

  bool finish(double timeout_s) {
    if (!outcome_.valid()) {
      return true;
    }
    ending_.request_stop();
    if (outcome_.wait_for(Seconds(timeout_s)) != std::future_status::ready) {
      return false;
    }
    thread_.join();  // or else it could be the one to destroy the exception that is read here
    try {
      outcome_.get();
    } catch (const StorageError& error) {
      throw StorageError(fmt::format("{}. What is not uploaded is kept in {}{}", error.what(),
                                     directory.native(),
                                     lease->is_lost() ? "" : "; a resume here uploads it"));
    }
    outbox->clear();
    lock_.reset();
    if (options.directory.empty()) {
      remove_working_copy();
    }
    return true;
  }

  const MirrorOptions options;
  const Path directory;
  std::optional<remote::Lease> lease;
  std::optional<remote::Outbox> outbox;

 private:
  // The directory is ahead of the manifest if the same driver wrote both. Otherwise it is stale.
  void catch_up(const std::set<std::string>& tokens) {
    const remote::Manifest& inherited = lease->inherited();
    const bool is_ahead = Store::exists(directory) && tokens.contains(inherited.version.token);
    const bool is_adopted = !inherited.has_store() && !options.directory.empty();
    if (!is_ahead && !is_adopted && Store::exists(directory)) {
      static_cast<void>(WriterLock(directory));
      lock_.reset();
      set_copy_aside(directory);
      lock_ = lock_of(directory);
    }
    // Both tokens are written before this driver's first manifest. If it dies now, the latest
    // manifest may carry either, and the next driver here must see that the directory is ahead.
    const std::string earlier = is_ahead ? inherited.version.token + '\n' : "";
    files::Folder(mirror_folder(directory))
        .replace(kTokenName, earlier + lease->manifest().version.token, files::Sync::kYes);
    lease->start();
    if (inherited.has_store()) {
      const remote::TemporaryFolder state(mirror_folder(directory));
      remote::with_retries(std::min(options.patience_s, remote::kPatienceSeconds),
                           [&] { remote::download_state(*lease, inherited, state.path()); });
      published_ = remote::StoreContents::of(layout::store_file(state.path()), {});
      if (!is_ahead) {
        files::Folder(layout::private_folder(directory)).remove(layout::kCommitMarkName);
        // The store comes last, since its presence marks the download as complete.
        const Path last = mirror_folder(directory) / layout::kStoreName;
        remote::merge_into(layout::store_file(state.path()), last);
        remote::merge_into(state.path(), directory);
        remote::merge_into(last, layout::store_file(directory));
      }
    }
    is_disposable_ = options.directory.empty() && !is_ahead;
    outbox.emplace(directory, mirror_folder(directory) / "outbox");
  }

  // For a mirror that never started.
  void clean_up_unstarted() noexcept {
    try {
      if (lease && lease->manifest().version.serial > 0) {
        lease->release();
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the lease runs out
    }
    if (is_disposable_ || (options.directory.empty() && !Store::exists(directory))) {
      remove_working_copy();
    }
  }

  void remove_working_copy() const {
    std::error_code ignored;
    fs::remove_all(directory, ignored);
    fs::remove(directory.parent_path(), ignored);
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { ending_.request_stop(); });
    const Path scratch = mirror_folder(directory) / "outbox" / layout::kPrivateFolder;
    files::make_directories(scratch);
    remote::Publisher publisher(directory, scratch, *lease, *outbox, std::move(published_));
    publish_while_running(publisher);
    std::optional<Clock::time_point> first_failure;
    bool is_published = false;
    for (int failures = 0; !stop.stop_requested(); ++failures) {
      try {
        // Other drivers may have seen a release that failed, so no upload or deletion follows one.
        if (!is_published) {
          publish(publisher, Scope::kEverything);
          is_published = true;
        }
        lease->release();
        return;
      } catch (const StorageError&) {
        first_failure = first_failure.value_or(Clock::now());
        if (lease->is_lost() || Clock::now() - *first_failure >= Seconds(options.patience_s)) {
          throw;
        }
      }
      remote::sleep_unless_stopped(stop, remote::backoff_s(failures));
    }
  }

  double publish(remote::Publisher& publisher, Scope scope) {
    const std::vector<std::string> answered = requests_->answered();
    const double cost_s = publisher.publish(scope);
    requests_->remove(answered);
    return cost_s;
  }

  void publish_while_running(remote::Publisher& publisher) {
    constexpr std::chrono::seconds kRequestInterval(2);
    Clock::time_point files_at = Clock::now();
    Clock::time_point requests_at = files_at;
    int failures = 0;
    for (double pause_s = 0;
         !lease->is_lost() && remote::sleep_unless_stopped(ending_.get_token(), pause_s);) {
      const bool has_files_due = Clock::now() - files_at >= Seconds(options.running_files_s);
      try {
        const double cost_s = publish(publisher, has_files_due ? Scope::kRunning : Scope::kIdle);
        if (Clock::now() - requests_at >= kRequestInterval) {
          requests_at = Clock::now();
          requests_->fetch();
        }
        pause_s = std::max(options.interval_s, cost_s / kStoreShare);
        files_at = has_files_due ? Clock::now() : files_at;
        if (std::exchange(failures, 0) > 0) {
          warn(fmt::format("Uploads to {} have caught up.", lease->name()));
        }
      } catch (const std::exception& error) {
        if (failures == 0) {
          warn(fmt::format("Uploads are being retried, and the run goes on: {}", error.what()));
        }
        pause_s = remote::backoff_s(failures++);
      }
    }
  }

  void warn(std::string text) {
    const std::scoped_lock lock(mutex_);
    warnings_.push_back(std::move(text));
  }

  // Each file appears atomically, and no existing file is replaced. The remote result.json may be
  // ahead of the published store, so the recorder writes that file from the journal instead.
  void fetch_files(const std::string& folder) {
    if (!files::is_plain_name(folder)) {
      return;
    }
    remote::with_retries(options.patience_s, [&] {
      std::vector<ObjectStore::Object> objects = lease->list(folder);
      std::erase_if(objects, [&](const ObjectStore::Object& object) {
        const std::string top = object.key.substr(0, object.key.find('/', folder.size() + 1));
        return outbox->is_reserved(top) || fs::exists(directory / object.key) ||
               object.key == remote::key_in(folder, kResultFileName);
      });
      download(objects, folder);
    });
  }

  void fetch_checkpoint(const CheckpointRef& checkpoint) {
    const std::string& path = checkpoint.path;
    if (checkpoint.foreign) {
      if (const std::string owner = path.substr(0, path.find('/')); fetched_.insert(owner).second) {
        fetch_files(owner);
      }
    } else if (!fs::exists(directory / path)) {
      // A checkpoint that is missing remotely too fails only its trial, as on a local disk.
      remote::with_retries(options.patience_s, [&] {
        const std::vector<ObjectStore::Object> objects = lease->list(path);
        if (!options.keeps_stubs || objects.empty()) {
          download(objects, path);
          return;
        }
        const remote::TemporaryFolder draft(mirror_folder(directory));
        remote::stub_for(objects).write(draft.path() / path);
        remote::merge_into(draft.path(), directory);
      });
    }
  }

  void download(const std::vector<ObjectStore::Object>& objects, const std::string& folder) {
    if (objects.empty()) {
      return;
    }
    const remote::TemporaryFolder draft(mirror_folder(directory));
    remote::download(*lease, objects, "", draft.path());
    files::make_directories((directory / folder).parent_path());
    remote::merge_into(draft.path() / folder, directory / folder);
  }

  std::unique_ptr<WriterLock> lock_;
  remote::StoreContents published_;
  std::optional<remote::RequestFetcher> requests_;
  bool has_started_ = false;
  bool is_disposable_ = false;  // the directory holds nothing that the store lacks
  TrialId known_trials_ = 0;    // those below this number may have run elsewhere
  std::set<std::string> fetched_;
  std::mutex fetching_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  std::stop_source ending_;
  std::future<void> outcome_;
  std::jthread thread_;
};

Path working_copy_of(const std::string& name) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  Path root = cache != nullptr && *cache == '/' ? Path(cache)
              : home != nullptr                 ? Path(home) / ".cache"
                                                : fs::temp_directory_path();
  const std::string last = Path(name.substr(0, name.find('?'))).filename();
  constexpr std::size_t kDigits = 12;
  return layout::normalise(root / "tunewright" / make_opaque("", name)->digest.substr(0, kDigits) /
                           (files::is_plain_name(last) ? last : "experiment"));
}

Mirror::Mirror(std::shared_ptr<ObjectStore> store, MirrorOptions options)
    : impl_(std::make_unique<Impl>(std::move(store), std::move(options))) {}

Mirror::~Mirror() = default;

const Path& Mirror::directory() const { return impl_->directory; }

CheckpointStorage& Mirror::checkpoints() { return impl_->outbox.value(); }

void Mirror::start(const Store& store) { impl_->start(store); }

void Mirror::fetch(const Trial& trial) { impl_->fetch(trial); }

void Mirror::fetch_stub(const std::string& path, const IsCancelled& is_cancelled) {
  impl_->fetch_stub(path, is_cancelled);
}

bool Mirror::keeps_stubs() const { return impl_->options.keeps_stubs; }

std::string Mirror::token() const { return impl_->lease->manifest().version.token; }

bool Mirror::is_taken(const std::string& path) const { return impl_->outbox->is_reserved(path); }

std::vector<std::string> Mirror::take_warnings() { return impl_->take_warnings(); }

bool Mirror::finish(double timeout_s) { return impl_->finish(timeout_s); }

void Mirror::finish() {
  while (!finish(1)) {
  }
}

}  // namespace tunewright
