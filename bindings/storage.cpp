#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "os/file_tree.h"
#include "store/remote/manifest.h"
#include "store/remote/mirror.h"
#include "store/remote/python_store.h"
#include "tunewright/error.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;
using remote::Path;

// Calls a Files object of this process, from any thread.
class HostedStore final : public PythonStore {
 public:
  explicit HostedStore(const nb::object& files)
      : files_(share(files)), name_(nb::cast<std::string>(files.attr("name"))) {}

  [[nodiscard]] std::string name() const override { return name_; }
  void cancel() override { call("cancel", {}); }

 private:
  Value call(const char* method, Value argument) override {
    const nb::gil_scoped_acquire gil;
    try {
      return to_value(files_->attr("call")(method, to_python(argument)));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) {
        throw;
      }
      throw StorageError(nb::str(error.value()).c_str());
    }
  }

  std::shared_ptr<nb::object> files_;
  std::string name_;
};

// Calls `action` without the GIL.
template <typename Action>
auto with_store(const nb::object& files, const Action& action) {
  const auto store = std::make_shared<HostedStore>(files);
  const nb::gil_scoped_release unlocked;
  return action(store);
}

std::vector<std::pair<TreeEntry::Kind, std::string>> list_tree(const Path& root,
                                                               const Path& destination) {
  std::vector<std::pair<TreeEntry::Kind, std::string>> entries;
  const auto add = [&](const TreeEntry& entry) {
    entries.emplace_back(entry.kind, entry.relative);
    return true;
  };
  walk_tree(root, add, destination);
  return entries;
}

}  // namespace

void bind_storage(nb::module_& module) {
  nb::enum_<TreeEntry::Kind>(module, "EntryKind")
      .value("FILE", TreeEntry::Kind::kFile)
      .value("FOLDER", TreeEntry::Kind::kFolder)
      .value("LINK", TreeEntry::Kind::kLink);
  module.def("list_tree", &list_tree, "root"_a, "destination"_a = "",
             "The relative paths of what a copy of a folder should hold, each folder first.");
  const nb::class_<ObjectStore> object_store(module, "ObjectStore");
  module.def(
      "hosted_store",
      [](const nb::object& files) -> std::shared_ptr<ObjectStore> {
        return std::make_shared<HostedStore>(files);
      },
      "files"_a);
  module.def(
      "working_copy_of", [](const std::string& name) { return working_copy_of(name).native(); },
      "name"_a);
  module.def(
      "has_remote_store",
      [](const nb::object& files) {
        return with_store(files, [](const auto& store) {
          const std::optional<remote::Manifest> manifest = remote::latest_manifest(*store);
          return manifest && manifest->has_store();
        });
      },
      "files"_a);
  module.def(
      "download_state",
      [](const nb::object& files, const Path& directory) {
        return with_store(
            files, [&](const auto& store) { return remote::download_state(*store, directory); });
      },
      "files"_a, "directory"_a);
  module.def(
      "upload_checkpoint",
      [](const nb::object& files, const Path& directory, bool empties_first) {
        with_store(files, [&](const auto& store) {
          remote::upload_checkpoint(*store, directory, empties_first);
        });
      },
      "files"_a, "directory"_a, "empties_first"_a);
  module.def(
      "download_checkpoint",
      [](const nb::object& files, const Path& directory) {
        return with_store(files, [&](const auto& store) {
          return remote::download_checkpoint(*store, directory);
        });
      },
      "files"_a, "directory"_a);
}

}  // namespace tunewright::bindings
