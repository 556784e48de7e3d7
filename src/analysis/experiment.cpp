#include "analysis/experiment.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "analysis/history_index.h"
#include "import/import.h"
#include "import/readers.h"
#include "store/journal_reader.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using Path = std::filesystem::path;

constexpr std::size_t kFactsPerReading = 128;

// One metric's values in a trial's history.
struct Curve {
  std::vector<std::int64_t> positions;
  std::vector<double> values;

  void add(std::int64_t position, std::optional<double> value) {
    while (!positions.empty() && positions.back() >= position) {
      positions.pop_back();
      values.pop_back();
    }
    if (value) {
      positions.push_back(position);
      values.push_back(*value);
    }
  }
};

JournalReader reader_for(const Path& path) {
  if (!is_ray_experiment(path)) {
    return JournalReader(layout::find_store(path));
  }
  return {layout::store_file(ray_directory_of(path)), image_of_ray_experiment(path)};
}

}  // namespace

class Experiment::Impl {
 public:
  explicit Impl(JournalReader source)
      : directory(layout::experiment_of(source.file())), reader(std::move(source)) {
    reader.require_complete();
    refresh();
  }

  bool refresh() {
    const auto before = std::tuple(index.sequence, has_driver, elapsed_s, definition);
    // Asked on both sides of the reading, since a driver may start or end meanwhile.
    const bool had_driver = reader.has_writer();
    reader.catch_up();
    bool is_retry = false;
    try {
      reader.read([&](const Journal& journal) {
        if (std::exchange(is_retry, true)) {
          index = {};
        }
        journal.update(index);
        definition = journal.definition();
        stage = journal.stage();
        std::ranges::move(journal.requests(requests.size()), std::back_inserter(requests));
        elapsed_s = journal.elapsed_s();
      });
    } catch (const StorageError&) {
      index = {};
      throw;
    }
    has_driver = had_driver || reader.has_writer();
    return before != std::tuple(index.sequence, has_driver, elapsed_s, definition);
  }

  template <typename Read>
  auto read(const Read& action) {
    std::invoke_result_t<Read, const Journal&> result;
    reader.read([&](const Journal& journal) { result = action(journal); });
    return result;
  }

  // Visits what `read_item` gives for each index below `count`. The visits are made between the
  // readings, without the mutex, since a reading may be repeated and a visitor may be slow.
  template <typename ReadItem, typename Visit>
  void stream(std::size_t count, const ReadItem& read_item, const Visit& visit) {
    std::vector<std::invoke_result_t<ReadItem, const Journal&, std::size_t>> items;
    for (std::size_t first = 0; first < count; first += kFactsPerReading) {
      std::unique_lock hold(mutex);
      reader.read([&](const Journal& journal) {
        items.clear();
        for (std::size_t at = first; at < std::min(first + kFactsPerReading, count); ++at) {
          items.push_back(read_item(journal, at));
        }
      });
      hold.unlock();
      std::ranges::for_each(items, std::cref(visit));
    }
  }

  [[nodiscard]] TrialId size() const { return std::ssize(index.outcomes); }

  // Null for a finished trial.
  [[nodiscard]] const TrackedTrial* unfinished(TrialId number) const {
    if (number < 0 || number >= size()) {
      throw InvalidArgument(fmt::format("there is no trial {}: the experiment {} has {}", number,
                                        directory.native(), size()));
    }
    const auto entry = index.unfinished.find(number);
    return entry == index.unfinished.end() ? nullptr : &entry->second;
  }

  [[nodiscard]] Sequence last_fact(TrialId number) const {
    const TrackedTrial* open = unfinished(number);
    return open != nullptr ? open->last : index.outcomes[number].last;
  }

  [[nodiscard]] Status shown(const TrialState& state) const {
    const Status status =
        state.status == Status::kRunning && !has_driver ? Status::kPending : state.status;
    return status == Status::kPending && state.is_held ? Status::kPaused : status;
  }

  [[nodiscard]] Trial trial(const Journal& journal, TrialId number) const {
    const TrackedTrial* open = unfinished(number);
    Trial trial =
        open != nullptr ? open->trial : journal.trial_at(number, index.outcomes[number].last);
    trial.state.status = shown(trial.state);
    if (!has_driver) {
      trial.state.phase = Phase::kIdle;
    }
    return trial;
  }

  const Path directory;
  std::mutex mutex;
  JournalReader reader;
  TrialIndex index;
  Map definition;
  std::optional<fact::Stage> stage;
  std::vector<Fact> requests;
  double elapsed_s = 0;
  bool has_driver = false;
  std::unordered_map<std::string, TrialId> names;  // of the first `named` trials
  TrialId named = 0;
};

Experiment::Experiment(const Path& path) : impl_(std::make_unique<Impl>(reader_for(path))) {}

Experiment::Experiment(const Path& directory, std::string_view image)
    : impl_(std::make_unique<Impl>(JournalReader(layout::store_file(directory), image))) {}

Experiment::~Experiment() = default;
Experiment::Experiment(Experiment&&) noexcept = default;
Experiment& Experiment::operator=(Experiment&&) noexcept = default;

std::optional<std::pair<Experiment, TrialId>> Experiment::of_trial(const Path& trial_directory) {
  const Path folder = layout::normalise(trial_directory);
  std::vector<Path> stores = layout::stores_in(folder.parent_path());
  for (; !stores.empty(); stores.pop_back()) {
    Experiment experiment(stores.back());
    if (const std::optional<TrialId> number = experiment.find(folder.filename().native())) {
      return std::pair(std::move(experiment), *number);
    }
  }
  return std::nullopt;
}

bool Experiment::refresh() {
  const std::lock_guard hold(impl_->mutex);
  return impl_->refresh();
}

std::string Experiment::image() const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->read([](const Journal& journal) { return journal.database().image(); });
}

void Experiment::detach_if_within(std::int64_t bytes) {
  const std::lock_guard hold(impl_->mutex);
  const std::string image = impl_->read([&](const Journal& journal) {
    return journal.database().size() <= bytes ? journal.database().image() : std::string();
  });
  if (!image.empty()) {
    impl_->reader = JournalReader(impl_->reader.file(), image);
  }
}

const Path& Experiment::directory() const { return impl_->directory; }

Map Experiment::definition() const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->definition;
}

std::vector<Objective> Experiment::objectives() const {
  const std::lock_guard hold(impl_->mutex);
  std::vector<Objective> objectives;
  if (const Value* stored = impl_->definition.find("objectives")) {
    for (const Value& objective : stored->as_list().items) {
      objectives.push_back({objective.as_map()["metric"].as_string(),
                            parse_mode(objective.as_map()["mode"].as_string())});
    }
  }
  return objectives;
}

bool Experiment::has_driver() const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->has_driver;
}

bool Experiment::is_latest() const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->reader.is_latest();
}

std::optional<fact::Stage> Experiment::stage() const {
  const std::lock_guard hold(impl_->mutex);
  std::optional<fact::Stage> stage = impl_->stage;
  if (stage && !impl_->has_driver && stage->kind != fact::Stage::Kind::kFinished) {
    stage->kind = fact::Stage::Kind::kInterrupted;
  }
  return stage;
}

std::string Experiment::end_cause() const {
  const std::lock_guard hold(impl_->mutex);
  const std::optional<fact::Stage>& stage = impl_->stage;
  // A study is never ended, and a copy of a remote run cannot tell whether its driver is alive.
  const bool has_lost_driver = stage && stage->kind == fact::Stage::Kind::kRunning &&
                               !impl_->has_driver && impl_->definition.contains("name") &&
                               std::filesystem::exists(layout::lock_file(impl_->directory));
  return has_lost_driver ? "its driver was killed, or lost its machine or its disk"
         : stage         ? stage->cause
                         : "";
}

std::vector<Fact> Experiment::requests() const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->requests;
}

double Experiment::elapsed_s() const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->elapsed_s;
}

TrialId Experiment::size() const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->size();
}

Status Experiment::status(TrialId number) const {
  const std::lock_guard hold(impl_->mutex);
  const TrackedTrial* open = impl_->unfinished(number);
  return open != nullptr ? impl_->shown(open->trial.state) : impl_->index.outcomes[number].status;
}

EndReason Experiment::reason(TrialId number) const {
  const std::lock_guard hold(impl_->mutex);
  const TrackedTrial* open = impl_->unfinished(number);
  return open != nullptr ? open->trial.state.reason : impl_->index.outcomes[number].reason;
}

Trial Experiment::trial(TrialId number) const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->read([&](const Journal& journal) { return impl_->trial(journal, number); });
}

void Experiment::visit_history(TrialId number, const StepVisitor& visit) const {
  std::unique_lock hold(impl_->mutex);
  const Sequence last = impl_->last_fact(number);
  const HistoryIndex history =
      impl_->read([&](const Journal& journal) { return HistoryIndex(journal, last); });
  hold.unlock();
  impl_->stream(
      history.size(),
      [&](const Journal& journal, std::size_t index) { return history.step(journal, index); },
      visit);
}

std::vector<KeptCheckpoint> Experiment::checkpoints(TrialId number) const {
  const std::lock_guard hold(impl_->mutex);
  const Sequence last = impl_->last_fact(number);
  return impl_->read([&](const Journal& journal) {
    const std::vector<StoredCheckpoint> kept = journal.checkpoints(number);
    return kept.empty() ? std::vector<KeptCheckpoint>()
                        : HistoryIndex(journal, last, kept).checkpoints(journal);
  });
}

std::vector<Trial> Experiment::trials(std::span<const TrialId> numbers) const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->read([&](const Journal& journal) {
    std::vector<Trial> found;
    found.reserve(numbers.size());
    for (const TrialId number : numbers) {
      found.push_back(impl_->unfinished(number) != nullptr
                          ? impl_->trial(journal, number)
                          : journal.outline_at(number, impl_->last_fact(number)));
    }
    return found;
  });
}

void Experiment::skim(TrialId number, Sequence after, std::span<const std::string> keys,
                      const FactVisitor& visit) const {
  std::unique_lock hold(impl_->mutex);
  const Sequence last = impl_->last_fact(number);
  const std::vector<Sequence> chain =
      impl_->read([&](const Journal& journal) { return journal.chain(after, last); });
  hold.unlock();
  impl_->stream(
      chain.size(),
      [&](const Journal& journal, std::size_t index) {
        return std::pair(chain[index], journal.skim(chain[index], keys));
      },
      [&](const std::pair<Sequence, Fact>& read) { visit(read.first, read.second); });
}

std::vector<Sequence> Experiment::revisions() const {
  const std::lock_guard hold(impl_->mutex);
  std::vector<Sequence> revisions(impl_->size());
  for (TrialId number = 0; number < impl_->size(); ++number) {
    revisions[number] = impl_->last_fact(number);
  }
  return revisions;
}

std::optional<TrialId> Experiment::find(std::string_view name) const {
  const std::lock_guard hold(impl_->mutex);
  for (TrialId& number = impl_->named; number < impl_->size(); ++number) {
    const Trial trial =
        impl_->read([&](const Journal& journal) { return impl_->trial(journal, number); });
    impl_->names.emplace(trial.plan.id, number);
    impl_->names.emplace(trial.plan.directory, number);
  }
  const auto entry = impl_->names.find(std::string(name));
  return name.empty() || entry == impl_->names.end() ? std::nullopt : std::optional(entry->second);
}

std::vector<std::optional<double>> Experiment::latest(std::string_view metric) const {
  const std::lock_guard hold(impl_->mutex);
  return impl_->read([&](const Journal& journal) {
    std::vector<std::optional<double>> values(impl_->size());
    journal.visit_last_results([&](TrialId number, Sequence last, std::string_view result) {
      if (number >= 0 && number < impl_->size() && last == impl_->index.outcomes[number].last) {
        values[number] = peek_number(result, metric);
      }
    });
    for (TrialId number = 0; number < impl_->size(); ++number) {
      if (!values[number]) {
        values[number] = impl_->trial(journal, number).latest(metric);
      }
    }
    return values;
  });
}

std::vector<std::vector<double>> Experiment::curves(std::string_view metric) const {
  const std::lock_guard hold(impl_->mutex);
  std::vector<Curve> curves = impl_->read([&](const Journal& journal) {
    std::vector<Curve> found(impl_->size());
    journal.visit_reports(impl_->index.sequence,
                          [&](TrialId number, std::int64_t position, std::string_view result) {
                            if (number >= 0 && number < impl_->size()) {
                              found[number].add(position, peek_number(result, metric));
                            }
                          });
    return found;
  });
  std::vector<std::vector<double>> values;
  values.reserve(curves.size());
  for (Curve& curve : curves) {
    values.push_back(std::move(curve.values));
  }
  return values;
}

}  // namespace tunewright
