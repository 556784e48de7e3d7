#include "store/remote/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/json.h"
#include "os/files.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright::remote {
namespace {

constexpr std::int64_t kFormat = 1;

std::optional<Version> version_in(const std::string& key) {
  const std::string name = Path(key).stem();
  const std::size_t first = name.find('-');
  const std::size_t last = name.rfind('-');
  if (first == last) {
    return std::nullopt;
  }
  Version version{.token = name.substr(last + 1)};
  std::from_chars(name.data(), &name[first], version.epoch);
  std::from_chars(&name[first + 1], &name[last], version.serial);
  return version.key() == key ? std::optional(version) : std::nullopt;
}

// Nothing if the manifest is incomplete: some file systems show an interrupted upload.
std::optional<Manifest> read_manifest(ObjectStore& store, const Version& version) {
  Value json;
  try {
    json = parse_json(get(store, version.key()));
  } catch (const InvalidArgument&) {
    return std::nullopt;
  }
  try {
    const Map& fields = json.as_map();
    if (fields["format"].as_int() > kFormat) {
      throw InvalidArgument("it was written by a newer Tunewright");
    }
    const auto inner = [](const std::string& path) {
      return files::is_inner_path(path)
                 ? path
                 : throw InvalidArgument(fmt::format("'{}' is not inside the experiment", path));
    };
    Manifest manifest{version, fields["driver"].as_string(), fields["time"].as_double()};
    for (const Entry& file : fields["files"].as_map()) {
      const Map& object = file.value.as_map();
      manifest.files[inner(file.key)] = {inner(object["key"].as_string()), object["size"].as_int()};
    }
    for (const Value& folder : fields["unsettled"].as_list().items) {
      manifest.unsettled.insert(inner(folder.as_string()));
    }
    return manifest;
  } catch (const InvalidArgument& error) {
    throw StorageError(
        fmt::format("cannot read {} in {}: {}", version.key(), store.name(), error.what()));
  }
}

// A driver deletes what its next manifest replaces, so a failed read is repeated if the manifests
// have changed meanwhile.
template <typename Read>
auto read_latest(ObjectStore& store, const Read& read) {
  for (std::vector<Version> versions = list_versions(store);;) {
    try {
      return read(versions);
    } catch (const StorageError&) {
      if (std::vector<Version> now = list_versions(store); std::exchange(versions, now) == now) {
        throw;
      }
    }
  }
}

std::optional<Manifest> latest_complete(ObjectStore& store, const std::vector<Version>& versions) {
  for (const Version& version : versions) {
    if (auto manifest = version.serial > 0 ? read_manifest(store, version) : std::nullopt) {
      return manifest;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Version::text() const { return fmt::format("{:06}-{:09}-{}", epoch, serial, token); }

std::string Version::key() const { return key_in(kManifestFolder, text() + ".json"); }

bool Manifest::has_store() const { return files.contains(layout::store_file("")); }

std::vector<Version> list_versions(ObjectStore& store) {
  std::vector<Version> versions;
  for (const ObjectStore::Object& object : store.list(kManifestFolder)) {
    if (std::optional<Version> version = version_in(object.key)) {
      versions.push_back(*std::move(version));
    }
  }
  std::ranges::sort(versions, std::greater());
  return versions;
}

void write_manifest(ObjectStore& store, const Manifest& manifest) {
  Map files;
  for (const auto& [path, object] : manifest.files) {
    files.append({path, Map{{"key", object.key}, {"size", object.size}}});
  }
  const Map fields{{"format", kFormat},
                   {"driver", manifest.driver},
                   {"time", manifest.unix_time},
                   {"files", std::move(files)},
                   {"unsettled", List{{manifest.unsettled.begin(), manifest.unsettled.end()}}}};
  put(store, manifest.version.key(), to_json(fields));
}

std::optional<Manifest> latest_manifest(ObjectStore& store) {
  return read_latest(store, [&](const auto& versions) { return latest_complete(store, versions); });
}

void download_state(ObjectStore& store, const Manifest& manifest, const Path& directory) {
  files::make_directories(layout::private_folder(directory));
  const TemporaryFolder draft(directory);
  std::vector<ObjectStore::Object> objects;
  for (const auto& [path, object] : manifest.files) {
    objects.push_back(object);
  }
  download(store, objects, "", draft.path());
  for (const auto& [path, object] : manifest.files) {
    files::make_directories((directory / path).parent_path());
    merge_into(draft.path() / object.key, directory / path);
  }
}

bool download_state(ObjectStore& store, const Path& directory) {
  return read_latest(store, [&](const std::vector<Version>& versions) {
    const std::optional<Manifest> manifest = latest_complete(store, versions);
    const bool exists = manifest && manifest->has_store();
    if (exists) {
      download_state(store, *manifest, directory);
    }
    return exists;
  });
}

}  // namespace tunewright::remote
