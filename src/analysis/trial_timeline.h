#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "model/fact.h"
#include "store/store.h"

namespace tunewright::analysis {

// One trial over time: its values of one metric, its configs and the workers that it ran on.
struct TrialTimeline {
  struct Point {
    std::int64_t position = 0;  // counts the trial's results from 1
    double progress = 0;
    double value = 0;
    std::size_t span = 0;  // an index of `configs`
  };
  // A stretch with one config.
  struct ConfigSpan {
    Map varied;
    std::optional<TrialId> donor;
    std::optional<CheckpointKey> checkpoint;  // from the donor, which may have copied it in turn
  };
  struct WorkerSpan {
    std::int64_t worker = 0;
    double start = 0;
    std::optional<double> end;
  };

  std::vector<Point> points;  // without those that a restart has replaced
  std::vector<ConfigSpan> configs = {{}};
  std::vector<WorkerSpan> worker_spans;
  std::map<std::int64_t, std::int64_t> saved_at;  // each checkpoint's position, by its index
  Sequence last = 0;                              // of the latest fact added

  // Takes the trial's facts in order.
  void add(Sequence sequence, const Fact& fact, std::string_view metric,
           std::string_view progress_key);
  // The first value at or after this progress.
  [[nodiscard]] std::optional<double> value_at(double progress) const;
};

}  // namespace tunewright::analysis
