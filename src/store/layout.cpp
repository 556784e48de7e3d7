#include "store/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/json.h"
#include "model/stamp.h"
#include "os/files.h"
#include "tunewright/error.h"

namespace tunewright::layout {
namespace {

constexpr std::string_view kArchivePrefix = "store-";
constexpr std::string_view kRunKey = "tunewright_run";
constexpr std::size_t kMaxStateFileSize = 4096;

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

std::int64_t run_named_in(const Path& state_file) {
  try {
    const std::string text = files::read(state_file, kMaxStateFileSize).value_or("");
    return parse_json(text).as_map().at(kRunKey).as_int();
  } catch (const InvalidArgument&) {
    throw StorageError(
        fmt::format("{} is not the state file of a Tunewright experiment", state_file.native()));
  }
}

}  // namespace

Path archive_file(const Path& experiment, std::int64_t run) {
  return private_folder(experiment) / fmt::format("{}{}.db", kArchivePrefix, run);
}

std::vector<std::int64_t> archived_runs(const Path& experiment) {
  std::vector<std::int64_t> runs;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(private_folder(experiment), error)) {
    const std::string name = entry.path().filename();
    std::int64_t run = 0;
    if (name.starts_with(kArchivePrefix)) {
      std::from_chars(name.data() + kArchivePrefix.size(), name.data() + name.size(), run);
    }
    if (entry.path() == archive_file(experiment, run)) {
      runs.push_back(run);
    }
  }
  std::ranges::sort(runs);
  return runs;
}

std::vector<Path> stores_in(const Path& experiment) {
  std::vector<Path> stores;
  for (const std::int64_t run : archived_runs(experiment)) {
    stores.push_back(archive_file(experiment, run));
  }
  if (is_file(store_file(experiment))) {
    stores.push_back(store_file(experiment));
  }
  return stores;
}

std::int64_t run_of(const Path& store) {
  const Path experiment = experiment_of(store);
  std::int64_t next = 1;
  for (const std::int64_t run : archived_runs(experiment)) {
    if (store == archive_file(experiment, run)) {
      return run;
    }
    next = run + 1;
  }
  return next;
}

Path normalise(const Path& path) {
  // ".." stays, since it means something else after a symbolic link.
  Path plain;
  for (const Path& part : std::filesystem::absolute(path.empty() ? "." : path)) {
    if (!part.empty() && part != ".") {
      plain /= part;
    }
  }
  return plain;
}

void write_state_file(const Path& experiment, std::int64_t run, std::int64_t unix_time) {
  const files::Folder folder(experiment);
  const std::string stem = kStateFilePrefix + format_date(unix_time);
  // A second run within one second sorts after the first.
  const std::string name =
      folder.contains(stem + ".json") ? fmt::format("{}_{:04}.json", stem, run) : stem + ".json";
  folder.replace(name, fmt::format("{{\"{}\": {}}}\n", kRunKey, run));
}

Path find_store(const Path& path) {
  Path given = normalise(path);
  Path experiment = given;
  if (is_file(given)) {
    if (given.parent_path().filename() == kPrivateFolder) {
      return given;
    }
    experiment = given.parent_path();
    if (Path archive = archive_file(experiment, run_named_in(given)); is_file(archive)) {
      return archive;
    }
  }
  Path store = store_file(experiment);
  std::error_code error;
  if (!std::filesystem::exists(store, error)) {
    if (error) {
      files::fail("read", store, error.value());
    }
    throw StorageError(fmt::format("{} holds no Tunewright experiment: there is no {}/{} in it",
                                   experiment.native(), kPrivateFolder, kStoreName));
  }
  return store;
}

Path find_experiment(const Path& path) {
  return stores_in(path).empty() ? experiment_of(find_store(path)) : normalise(path);
}

}  // namespace tunewright::layout
