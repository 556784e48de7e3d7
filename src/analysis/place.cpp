#include "analysis/place.h"

#include <fmt/format.h>

#include <cstdlib>

#include "analysis/runs.h"
#include "base/text.h"
#include "import/readers.h"
#include "store/layout.h"
#include "store/remote/manifest.h"
#include "store/remote/python_store.h"
#include "store/side_files.h"
#include "tunewright/error.h"

namespace tunewright {

std::string python_program() {
  const char* named = std::getenv("TUNEWRIGHT_PYTHON");
  return named != nullptr && *named != '\0' ? named : "python3";
}

namespace {

std::filesystem::path path_of_run(const std::filesystem::path& path,
                                  std::optional<std::int64_t> run) {
  return run ? select_run(path, run).store : path;
}

}  // namespace

OpenedPlace open_place(const std::string& place, std::optional<std::int64_t> run,
                       const std::string& python) {
  return is_remote(place)
             ? open_remote(connect_through_python(python, place), run)
             : OpenedPlace{nullptr, std::make_shared<Experiment>(path_of_run(place, run))};
}

OpenedPlace open_remote(const std::shared_ptr<ObjectStore>& store,
                        std::optional<std::int64_t> run) {
  const auto folder = std::make_shared<remote::TemporaryFolder>();
  if (!remote::download_state(*store, folder->path())) {
    throw StorageError("there is no experiment in " + store->name());
  }
  return {store,
          {new Experiment(path_of_run(folder->path(), run)),
           [folder](const Experiment* copy) { delete copy; }}};
}

TrialId find_trial(const Experiment& experiment, const std::string& word) {
  for (TrialId number = 0; number < experiment.size(); ++number) {
    if (word == std::to_string(number)) {
      return number;
    }
  }
  if (const std::optional<TrialId> number = experiment.find(word)) {
    return *number;
  }
  for (TrialId number = 0; number < experiment.size(); ++number) {
    if (experiment.trial(number).plan.name == word) {
      return number;
    }
  }
  throw InvalidArgument(fmt::format("there is no trial '{}'; 'tunewright trials {}' lists them",
                                    word, shell_quoted(experiment.directory().native())));
}

void write_python_settings(const std::filesystem::path& directory, std::string bytes) {
  write_side_file(layout::store_file(directory), layout::kPythonSettingsName, std::move(bytes));
}

std::optional<std::string> read_python_settings(const std::filesystem::path& path) {
  std::error_code ignored;
  const bool is_file = std::filesystem::is_regular_file(path, ignored);
  return read_side_file(is_file ? layout::find_store(path) : layout::store_file(path),
                        layout::kPythonSettingsName);
}

bool is_experiment(const std::filesystem::path& directory) { return Store::exists(directory); }

bool is_readable_experiment(const std::filesystem::path& directory) {
  return is_experiment(directory) || is_ray_experiment(directory);
}

bool is_experiment_without_links(const std::filesystem::path& directory) {
  const std::filesystem::path store = layout::store_file(directory);
  std::error_code missing;
  return std::filesystem::canonical(store, missing) == store;
}

std::string store_version(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path store =
      std::filesystem::is_directory(path, ignored) ? layout::store_file(path) : path;
  std::string version;
  for (const std::filesystem::path& file : {store, layout::log_of(store)}) {
    std::error_code missing;
    version +=
        fmt::format("{} {} ", std::filesystem::file_size(file, missing),
                    std::filesystem::last_write_time(file, missing).time_since_epoch().count());
  }
  return version;
}

}  // namespace tunewright
