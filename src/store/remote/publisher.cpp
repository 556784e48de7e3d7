#include "store/remote/publisher.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "os/files.h"
#include "store/journal_reader.h"
#include "store/layout.h"
#include "store/remote/direct.h"

namespace tunewright::remote {
namespace {

namespace fs = std::filesystem;

// The files besides the store that a resume needs, as paths in the experiment's directory.
std::vector<std::string> metadata_files_in(const Path& experiment) {
  std::vector<std::string> paths;
  const auto add = [&](const Path& folder, const auto& is_wanted) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(experiment / folder, ignored)) {
      const std::string name = entry.path().filename();
      if (entry.is_regular_file(ignored) && !name.starts_with('.') && is_wanted(name)) {
        paths.push_back(folder / name);
      }
    }
  };
  add("", [](const std::string& name) { return name.starts_with(layout::kStateFilePrefix); });
  add(layout::object_folder(""), [](const std::string&) { return true; });
  add(layout::kPrivateFolder, [](const std::string& name) {
    return !name.starts_with(layout::kStoreName) && name != layout::kUnsettledName &&
           name != layout::kCommitMarkName && name != layout::lock_file("").filename();
  });
  return paths;
}

}  // namespace

StoreContents StoreContents::of(const Path& store, const StoreContents& since) {
  StoreContents contents;
  JournalReader(store).read([&](const Journal& journal) {
    contents = {.origin = journal.origin(), .sequence = journal.last_sequence()};
    const Sequence known = contents.is_same_run(since) ? since.sequence : 0;
    std::set<TrialId> saving_in_place;
    for (const auto& [checkpoint, score] : journal.checkpoints({})) {
      if (checkpoint.foreign) {
        saving_in_place.insert(checkpoint.key.owner);
      } else if (files::is_inner_path(checkpoint.path)) {
        contents.checkpoints.insert(checkpoint.path);
      }
    }
    const auto add = [&](const TrackedTrial& tracked) {
      const Trial& trial = tracked.trial;
      if (trial.plan.directory.empty()) {
        return;
      }
      const bool is_running = trial.state.phase != Phase::kIdle;
      // Checkpoints at a path that the trial chose are uploaded as loose files.
      if (tracked.last > known && (!is_running || saving_in_place.contains(trial.number))) {
        contents.idle.push_back(trial.plan.directory);
      } else if (is_running) {
        contents.running.push_back(trial.plan.directory);
      }
    };
    TrialIndex index;
    journal.update(index);
    for (const auto& [number, tracked] : index.unfinished) {
      add(tracked);
    }
    for (TrialId number = 0; number < std::ssize(index.outcomes); ++number) {
      const bool has_changed = index.outcomes[static_cast<std::size_t>(number)].last > known;
      if (const auto finished = has_changed ? journal.finished(number) : std::nullopt) {
        add(*finished);
      }
    }
  });
  return contents;
}

bool StoreContents::is_same_run(const StoreContents& other) const {
  return origin.run == other.origin.run && origin.unix_time == other.origin.unix_time;
}

Publisher::Publisher(Path experiment, Path scratch, Lease& lease, Outbox& outbox,
                     StoreContents published)
    : experiment_(std::move(experiment)),
      scratch_(std::move(scratch)),
      lease_(lease),
      outbox_(outbox),
      published_(std::move(published)),
      uploaded_(published_.checkpoints),
      unsettled_(lease.inherited().unsettled),
      // Uploading again what a manifest names would leave that manifest incomplete meanwhile.
      loose_(experiment_,
             [&outbox](const std::string& key) {
               return key.starts_with(layout::kStateFilePrefix) || outbox.is_reserved(key);
             }),
      // File times come from a coarser clock.
      loose_since_(lease.inherited().has_store()
                       ? fs::file_time_type::clock::now() - std::chrono::seconds(2)
                       : fs::file_time_type::min()) {
  for (const auto& [path, object] : lease.inherited().files) {
    // A file whose key is its own path never changes, so it need not be uploaded again.
    if (const auto stamp = object.key == path ? stamp_of(experiment_ / path) : std::nullopt) {
      metadata_files_[path] = {*stamp, object};
    }
  }
}

double Publisher::publish(Scope scope) {
  using Clock = std::chrono::steady_clock;
  std::ranges::copy(outbox_.drop_removed(), std::inserter(spent_incoming_, spent_incoming_.end()));
  const TemporaryFolder folder(scratch_);
  const Path copy = layout::store_file(folder.path());
  const Clock::time_point start = Clock::now();
  if (!copy_store(copy, scope)) {
    upload_loose_files({.running = published_.running}, scope);
    return 0;
  }
  StoreContents contents = StoreContents::of(copy, published_);
  Clock::duration cost = Clock::now() - start;
  if (!contents.is_same_run(published_)) {
    // An earlier run's checkpoints stay, as on a local disk.
    uploaded_.clear();
    published_ = {.origin = contents.origin};
  }

  upload_checkpoints(contents);
  upload_loose_files(contents, scope);
  cost -= Clock::now().time_since_epoch();
  auto files = upload_state(copy);
  cost += Clock::now().time_since_epoch();

  unsettled_.insert(published_.checkpoints.begin(), published_.checkpoints.end());
  std::erase_if(unsettled_, [&](const auto& path) { return contents.checkpoints.contains(path); });
  published_ = std::move(contents);
  is_consistent_ = false;
  lease_.publish([&](Manifest& manifest) {
    manifest.files = std::move(files);
    manifest.unsettled = unsettled_;
  });
  if (scope == Scope::kEverything) {
    spent_incoming_ = {kIncomingFolder};  // with what lost nodes and earlier drivers have left
  }
  collect_garbage();
  is_consistent_ = true;
  return std::chrono::duration<double>(cost).count();
}

bool Publisher::copy_store(const Path& copy, Scope scope) const {
  files::make_directories(copy.parent_path());
  bool is_due = false;
  JournalReader(layout::store_file(experiment_)).read([&](const Journal& journal) {
    is_due = !is_consistent_ || scope == Scope::kEverything ||
             journal.last_sequence() != published_.sequence;
    if (is_due) {
      journal.database().copy_to(copy);
    }
  });
  return is_due;
}

void Publisher::upload_checkpoints(const StoreContents& contents) {
  std::vector<std::string> missing;
  std::ranges::set_difference(contents.checkpoints, uploaded_, std::back_inserter(missing));
  std::map<std::string, Path> copies;
  std::map<std::string, CheckpointStub> stubs;
  for (const std::string& path : missing) {
    if (std::optional<CheckpointStub> stub = outbox_.stub_of(path)) {
      stubs[path] = *std::move(stub);
    } else if (std::optional<Path> copy = outbox_.pin(path)) {
      copies[path] = *std::move(copy);
    }
  }
  // A checkpoint that the user has deleted must not block the upload of the others.
  std::erase_if(missing,
                [&](const auto& path) { return !copies.contains(path) && !stubs.contains(path); });
  if (missing.empty()) {
    return;
  }
  std::vector<ObjectStore::Transfer> transfers;
  for (const std::string& path : missing) {
    // Another driver or another run may have left files under this name.
    if (lease_.inherited().unsettled.contains(path) || contents.origin.run > 1) {
      lease_.remove_folder(path);
    }
    if (copies.contains(path)) {
      std::ranges::move(plan_upload(copies.at(path), path), std::back_inserter(transfers));
    }
  }
  // Announced first, so that the next driver can clear what this one leaves half done.
  unsettled_.insert(missing.begin(), missing.end());
  lease_.publish([&](Manifest& manifest) { manifest.unsettled = unsettled_; });

  for (const auto& [path, stub] : stubs) {
    copy_incoming(lease_, stub, path);
    uploaded_.insert(path);
    spent_incoming_.insert(stub.incoming);
    outbox_.drop(path);
    std::erase(missing, path);
  }
  // Uploads start from the end of `transfers`, so the finished checkpoints are the last of
  // `missing`.
  const auto mark_uploaded = [&] {
    while (!missing.empty() &&
           (transfers.empty() || !transfers.back().key.starts_with(missing.back() + '/'))) {
      uploaded_.insert(missing.back());
      outbox_.drop(missing.back());
      missing.pop_back();
    }
  };
  try {
    upload(lease_, transfers);
  } catch (...) {
    mark_uploaded();
    throw;
  }
  mark_uploaded();
}

void Publisher::upload_loose_files(const StoreContents& contents, Scope scope) {
  for (const std::string& directory : contents.idle) {
    loose_.scan(directory);
  }
  if (scope != Scope::kIdle) {
    loose_.scan_top();
    for (const std::string& directory : contents.running) {
      loose_.scan(directory);
    }
  }
  if (scope == Scope::kEverything) {
    loose_.scan("", loose_since_);
  }
  loose_.upload(lease_);
}

std::map<std::string, ObjectStore::Object> Publisher::upload_state(const Path& copy) {
  const std::string prefix = key_in(
      kStateFolder, fmt::format("{}-{}-", lease_.manifest().version.token, ++state_uploads_));
  const std::string store_key = prefix + layout::kStoreName;
  std::vector<ObjectStore::Transfer> transfers{{copy, store_key}};
  std::map<std::string, ObjectStore::Object> files{
      {layout::store_file(""), {store_key, static_cast<std::int64_t>(fs::file_size(copy))}}};
  decltype(metadata_files_) metadata_files;
  for (const std::string& path : metadata_files_in(experiment_)) {
    const Path file = experiment_ / path;
    const std::optional<FileStamp> stamp = stamp_of(file);
    if (!stamp) {
      continue;
    }
    if (const auto old = metadata_files_.find(path);
        old != metadata_files_.end() && old->second.first == *stamp) {
      files[path] = old->second.second;
    } else {
      const bool may_change = Path(path).parent_path() == layout::kPrivateFolder;
      files[path] = {may_change ? prefix + file.filename().native() : path,
                     static_cast<std::int64_t>(stamp->size)};
      transfers.push_back({file, files[path].key});
    }
    metadata_files[path] = {*stamp, files[path]};
  }
  upload(lease_, transfers);
  metadata_files_ = std::move(metadata_files);
  return files;
}

// Call this only once the new manifest is published and the older manifests are deleted.
void Publisher::collect_garbage() {
  while (!unsettled_.empty()) {
    lease_.remove_folder(*unsettled_.begin());
    uploaded_.erase(*unsettled_.begin());
    unsettled_.erase(unsettled_.begin());
  }
  for (; !spent_incoming_.empty(); spent_incoming_.erase(spent_incoming_.begin())) {
    if (const std::string& folder = *spent_incoming_.begin(); folder.starts_with(kIncomingFolder)) {
      lease_.remove_folder(folder);
    }
  }
  std::set<std::string> needed;
  for (const auto& [path, object] : lease_.manifest().files) {
    needed.insert(object.key);
  }
  for (const ObjectStore::Object& object : lease_.list(kStateFolder)) {
    if (!needed.contains(object.key)) {
      lease_.remove(object.key);
    }
  }
}

}  // namespace tunewright::remote
