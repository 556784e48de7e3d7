#include "exec/local/system_failures.h"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "os/open_file.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

constexpr std::int64_t kNearlyFullBytes = 65536;

bool names_lack_of_space(const Failure& failure) {
  const std::string reason = std::generic_category().message(ENOSPC);
  return (failure.message + failure.details).find(reason) != std::string::npos;
}

}  // namespace

// Not the trial's fault, as with a lost node. An executor on one machine loses no nodes.
Failure refused_start(std::string message) {
  return {.kind = Failure::Kind::kLost, .message = std::move(message)};
}

Failure failure_to_start(const Error& error) {
  if (dynamic_cast<const ResourceShortage*>(&error) != nullptr) {
    return refused_start(error.what());
  }
  const bool is_storage = dynamic_cast<const StorageError*>(&error) != nullptr;
  return {.kind = is_storage ? Failure::Kind::kStorage : Failure::Kind::kSetup,
          .message = error.what()};
}

void blame_full_disk(Failure& failure, const std::string& directory,
                     const std::map<std::string, std::string>& environment) {
  if (failure.kind != Failure::Kind::kRaised && failure.kind != Failure::Kind::kCrashed) {
    return;
  }
  const auto blame_if_full = [&](const std::string& folder) {
    const bool is_full = has_less_room_than(folder, kNearlyFullBytes);
    if (is_full) {
      failure.kind = Failure::Kind::kStorage;
      failure.message =
          fmt::format("{} (a trial failed: {})",
                      describe_system_error("write to " + folder, ENOSPC), failure.message);
    }
    return is_full;
  };
  // Programs report a full disk in any number of ways, and the run cannot go on on it anyway. It
  // can beside a full temporary directory, so there the trial must have named the cause.
  if (!blame_if_full(directory) && names_lack_of_space(failure)) {
    const auto named = environment.find("TMPDIR");
    blame_if_full(named != environment.end() && !named->second.empty() ? named->second : "/tmp");
  }
}

}  // namespace tunewright
