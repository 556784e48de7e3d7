#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/remote/transfer.h"

namespace tunewright::remote {

inline constexpr const char* kManifestFolder = ".tunewright/manifests";
inline constexpr const char* kStateFolder = ".tunewright/state";

// Names a manifest. The greatest complete manifest is the experiment's current state.
struct Version {
  std::int64_t epoch = 0;   // counts the drivers
  std::int64_t serial = 0;  // counts one driver's manifests; 0 is its claim, which is empty
  std::string token;        // random, one for each driver

  auto operator<=>(const Version&) const = default;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string key() const;
};

// One consistent state of a remote experiment. See docs/store-format.md.
struct Manifest {
  Version version;
  std::string driver;  // for messages; empty once the driver has released its lease
  double unix_time = 0;
  // The store and the other files that a resume needs, by their paths in the experiment's
  // directory.
  std::map<std::string, ObjectStore::Object> files;
  // Checkpoint folders that may exist, in whole or in part, although the store does not hold them.
  std::set<std::string> unsettled;

  [[nodiscard]] bool has_store() const;
};

// Of all manifests and claims, the greatest first.
std::vector<Version> list_versions(ObjectStore& store);
void write_manifest(ObjectStore& store, const Manifest& manifest);
std::optional<Manifest> latest_manifest(ObjectStore& store);

// Puts the manifest's files into a directory, which then opens as an experiment.
void download_state(ObjectStore& store, const Manifest& manifest, const Path& directory);
// Likewise for the latest manifest, even while a driver publishes. False if there is no experiment.
bool download_state(ObjectStore& store, const Path& directory);

}  // namespace tunewright::remote
