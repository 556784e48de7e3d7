#include "exec/worker/worker.h"
#include "tunewright/tune.h"

namespace tunewright {
namespace {

void report_or_throw(Worker& worker, Map metrics, const Worker::Stager& stage) {
  if (!std::holds_alternative<command::Continue>(worker.report(std::move(metrics), stage))) {
    throw TrialStopped();  // NOLINT(bugprone-std-exception-baseclass)
  }
}

}  // namespace

const Map& TrialContext::config() const { return worker_.trial().config; }

const std::string& TrialContext::id() const { return worker_.trial().id; }
std::int64_t TrialContext::seed() const { return worker_.trial().seed; }

const std::string& TrialContext::directory() const { return worker_.directory(); }

const std::vector<std::string>& TrialContext::gpus() const { return worker_.trial().gpus; }

TrialContext::Group TrialContext::group() const {
  const Membership group = worker_.trial().group.value_or(Membership());
  return {group.rank, group.size, group.address, group.port};
}

std::optional<std::string> TrialContext::checkpoint() const {
  const std::optional<CheckpointRef>& restore = worker_.trial().restore;
  return restore ? std::optional(worker_.locate(*restore)) : std::nullopt;
}

void TrialContext::report(Map metrics) { report(std::move(metrics), nullptr); }

void TrialContext::report(Map metrics, const std::function<void(const std::string&)>& save) {
  report_or_throw(worker_, std::move(metrics), [&]() -> std::optional<StagedCheckpoint> {
    if (!save || group().rank != 0) {
      return std::nullopt;
    }
    const std::string folder = worker_.open_staging();
    save(folder);
    return worker_.seal(folder);
  });
}

void TrialContext::report_and_move(Map metrics, const std::string& folder) {
  report_or_throw(worker_, std::move(metrics), [&] {
    return group().rank == 0 ? std::optional(worker_.stage_move(folder)) : std::nullopt;
  });
}

}  // namespace tunewright
