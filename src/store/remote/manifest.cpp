#include "store/remote/manifest.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/checksum.h"
#include "base/json.h"
#include "os/files.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright::remote {
namespace {

constexpr std::int64_t kFormat = 2;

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

// The last field of a manifest, which closes the JSON object and covers all the text before it.
std::string checksum_field(std::string_view text) {
  return fmt::format(R"(, "checksum": "{:016x}"}})", checksum_of(text));
}

bool has_valid_checksum(std::string_view text) {
  const std::size_t size = text.size() - std::min(text.size(), checksum_field({}).size());
  return text.substr(size) == checksum_field(text.substr(0, size));
}

// Nothing if the manifest is incomplete: some file systems show an interrupted upload.
std::optional<Manifest> read_manifest(ObjectStore& store, const Version& version) {
  const std::string text = get(store, version.key());
  Value json;
  try {
    json = parse_json(text);
  } catch (const InvalidArgument&) {
    return std::nullopt;
  }
  try {
    const Map& fields = json.as_map();
    const std::int64_t format = fields["format"].as_int();
    if (format != 1 && !has_valid_checksum(text)) {
      throw InvalidArgument("it is damaged: it fails its checksum");
    }
    if (format > kFormat) {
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
  // A manifest is deleted only once a later one is complete, so a copy of the store always has one.
  // To answer that there is no experiment would let a new driver delete that copy.
  if (std::ranges::any_of(versions, [](const Version& each) { return each.serial > 0; }) &&
      !store.list(kStateFolder).empty()) {
    throw StorageError(fmt::format("the manifest in {} is damaged; the store is still in {}",
                                   key_in(store.name(), kManifestFolder), kStateFolder));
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
  std::string text = to_json(fields);
  text.pop_back();
  put(store, manifest.version.key(), text + checksum_field(text));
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
