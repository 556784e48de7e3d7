#include "analysis/integrity.h"

#include "analysis/place.h"
#include "analysis/runs.h"
#include "store/layout.h"
#include "store/object_files.h"
#include "store/remote/manifest.h"
#include "store/remote/python_store.h"
#include "store/salvage.h"
#include "tunewright/error.h"

namespace tunewright {

void require_intact(const Opaque& object) { verify_object(object.file); }

IntegrityReport check_place(const std::string& place,
                            const std::optional<std::filesystem::path>& salvage_to,
                            std::optional<std::int64_t> only_run) {
  std::optional<remote::TemporaryFolder> copy;
  if (is_remote(place)) {
    const std::shared_ptr<ObjectStore> store = connect_through_python(python_program(), place);
    if (!remote::download_state(*store, copy.emplace().path())) {
      throw StorageError("there is no experiment in " + store->name());
    }
    if (salvage_to) {
      std::vector<ObjectStore::Object> objects = store->list("");
      std::erase_if(objects, [](const ObjectStore::Object& object) {
        return object.key.starts_with(layout::kPrivateFolder);
      });
      remote::download(*store, objects, "", copy->path());
    }
  }
  const std::filesystem::path directory = copy ? copy->path() : std::filesystem::path(place);
  IntegrityReport report{check_experiment(
      directory, copy && !salvage_to ? CheckScope::kStoreOnly : CheckScope::kWithTrialFiles,
      only_run)};
  if (!only_run && has_several_runs(directory)) {
    for (const RunOverview& run : list_runs(directory)) {
      report.findings.notes.push_back("checked " + run.text());
    }
  }
  if (salvage_to) {
    report.salvage_notes = salvage_experiment(directory, *salvage_to);
  }
  return report;
}

}  // namespace tunewright
