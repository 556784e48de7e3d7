#include "analysis/runs.h"

#include <fmt/format.h>

#include "model/stamp.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright {

std::string_view state_name(const Experiment& experiment) {
  const std::optional<fact::Stage> stage = experiment.stage();
  if (experiment.has_driver()) {
    return kRunning;
  }
  if (!stage && experiment.size() == 0) {
    return "not started";
  }
  return stage && stage->kind == fact::Stage::Kind::kFinished ? kFinished : "interrupted";
}

RunFile select_run(const std::filesystem::path& path, std::optional<std::int64_t> number) {
  return number ? run_with_number(layout::find_experiment(path), *number)
                : read_run(layout::find_store(path));
}

bool has_several_runs(const std::filesystem::path& directory) {
  return layout::stores_in(directory).size() > 1;
}

std::vector<std::int64_t> earlier_runs(const std::filesystem::path& directory) {
  std::vector<std::int64_t> numbers = layout::archived_runs(directory);
  std::erase_if(numbers, [&](std::int64_t number) {
    std::error_code ignored;
    return std::filesystem::is_symlink(layout::archive_file(directory, number), ignored);
  });
  return numbers;
}

std::string RunOverview::text() const {
  if (created == 0) {
    return fmt::format("run {}: {}", number, state);
  }
  return fmt::format("run {}: {}, {} trial{}, started {}", number, state, trials,
                     trials == 1 ? "" : "s", format_date(static_cast<std::int64_t>(created)));
}

RunOverview overview_of(const RunFile& run) {
  try {
    const Experiment experiment(run.store);
    return {run.number, state_name(experiment), experiment.size(),
            run.definition.number("created").value_or(0)};
  } catch (const StorageError&) {
    return {.number = run.number, .state = kDamaged};
  }
}

std::vector<RunOverview> list_runs(const std::filesystem::path& directory) {
  std::vector<RunOverview> overviews;
  for (const RunFile& run : runs_in(directory)) {
    overviews.push_back(overview_of(run));
  }
  return overviews;
}

std::string describe_other_runs(const std::filesystem::path& path, std::string_view selector) {
  if (!has_several_runs(path)) {
    return {};
  }
  const std::vector<RunOverview> runs = list_runs(path);
  std::string text =
      fmt::format("The directory holds {} runs. This is run {}; {} selects another:", runs.size(),
                  select_run(path).number, selector);
  for (const RunOverview& run : runs) {
    text += "\n  " + run.text();
  }
  return text;
}

}  // namespace tunewright
