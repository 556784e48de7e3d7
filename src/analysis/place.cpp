#include "analysis/place.h"

#include <fmt/format.h>

#include <cstdlib>

#include "analysis/runs.h"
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

OpenedPlace open_place(const std::string& place, std::optional<std::int64_t> run) {
  const auto selected = [&](const std::filesystem::path& path) {
    return run ? select_run(path, run).store : path;
  };
  if (!is_remote(place)) {
    return {nullptr, std::make_shared<Experiment>(selected(place))};
  }
  const std::shared_ptr<ObjectStore> store = connect_through_python(python_program(), place);
  const auto folder = std::make_shared<remote::TemporaryFolder>();
  if (!remote::download_state(*store, folder->path())) {
    throw StorageError("there is no experiment in " + store->name());
  }
  return {store, {new Experiment(selected(folder->path())), [folder](const Experiment* copy) {
                    delete copy;
                  }}};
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
