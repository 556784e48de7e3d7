#include "store/runs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "store/journal_reader.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright {

std::optional<RunId> RunFile::id() const {
  const Value* found = definition.find("run_id");
  return found != nullptr && found->is_int() ? std::optional(found->as_int()) : std::nullopt;
}

bool RunFile::is_latest() const { return store.filename() == layout::kStoreName; }

RunFile read_run(const std::filesystem::path& store) {
  RunFile run{.number = layout::run_of(store), .store = store};
  try {
    JournalReader(store).read([&](const Journal& journal) {
      // An earlier run that was resumed keeps its number.
      const std::int64_t own = journal.origin().run;
      if (std::error_code ignored;
          run.is_latest() &&
          !std::filesystem::exists(layout::archive_file(layout::experiment_of(store), own),
                                   ignored)) {
        run.number = own;
      }
      run.definition = journal.definition();
    });
  } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): whoever opens it is told why
  }
  return run;
}

std::vector<RunFile> runs_in(const std::filesystem::path& experiment) {
  std::vector<RunFile> runs;
  for (const std::filesystem::path& store : layout::stores_in(layout::normalise(experiment))) {
    runs.push_back(read_run(store));
  }
  std::ranges::sort(runs, {}, &RunFile::number);
  return runs;
}

RunFile run_with_number(const std::filesystem::path& experiment, std::int64_t number) {
  const std::filesystem::path archive = layout::archive_file(layout::normalise(experiment), number);
  if (std::error_code ignored; std::filesystem::exists(archive, ignored)) {
    return read_run(archive);
  }
  std::vector<std::int64_t> numbers;
  for (RunFile& run : runs_in(experiment)) {
    if (numbers.emplace_back(run.number) == number) {
      return std::move(run);
    }
  }
  throw InvalidArgument(
      fmt::format("the experiment has no run {}, only {}", number, fmt::join(numbers, ", ")));
}

RunFile run_with_id(const std::filesystem::path& experiment, RunId id) {
  std::vector<std::filesystem::path> stores = layout::stores_in(layout::normalise(experiment));
  for (; !stores.empty(); stores.pop_back()) {
    if (RunFile run = read_run(stores.back()); run.id() == id) {
      return run;
    }
  }
  throw StorageError(fmt::format("{} no longer holds this run: it was moved, replaced or damaged",
                                 experiment.native()));
}

}  // namespace tunewright
