#include "ui/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "analysis/place.h"
#include "analysis/ranking.h"
#include "analysis/text.h"
#include "base/text.h"
#include "os/files.h"
#include "tunewright/error.h"
#include "ui/summary.h"

namespace tunewright::ui {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestFolder = 3;
constexpr std::string_view kRunMark = " (run ";

void add_runs(const fs::path& directory, const std::string& id, std::vector<std::string>& ids) {
  ids.push_back(id);
  for (const std::int64_t number : earlier_runs(directory)) {
    ids.push_back(fmt::format("{}{}{})", id, kRunMark, number));
  }
}

std::string best_text(const Experiment& experiment) {
  const std::vector<Objective> objectives = experiment.objectives();
  if (objectives.empty()) {
    return {};
  }
  const std::vector<Ranked> best =
      rank_trials(experiment, all_trials(experiment), {objectives.front()}, 1);
  return best.empty() ? ""
                      : fmt::format("{} {}{}", objectives.front().metric,
                                    analysis::brief(best[0].value, 5), caveat_of(best[0]));
}

Map listed(const fs::path& path) {
  try {
    const Experiment experiment(path);
    std::size_t failed = 0;
    for (TrialId number = 0; number < experiment.size(); ++number) {
      failed += experiment.status(number) == Status::kError ? 1 : 0;
    }
    return {{"state", state_name(experiment)},
            {"trials", experiment.size()},
            {"failed", failed},
            {"best", best_text(experiment)},
            {"elapsed", format_duration(experiment.elapsed_s())},
            {"created", experiment.definition().number("created").value_or(0)}};
  } catch (const Error&) {
    return {{"state", kDamaged}, {"created", 0.0}};
  }
}

}  // namespace

Catalog::Catalog(const fs::path& root) {
  std::error_code error;
  root_ = fs::canonical(root, error);
  if (error) {
    throw InvalidArgument(fmt::format("cannot open {}: {}", root.native(), error.message()));
  }
  if (is_single()) {
    const Experiment readable(root_);
  } else if (const fs::directory_iterator entries(root_, error); error) {
    throw InvalidArgument(fmt::format("cannot list {}: {}", root.native(), error.message()));
  }
}

bool Catalog::is_single() const {
  std::error_code ignored;
  return fs::is_regular_file(root_, ignored) ||
         (is_readable_experiment(root_) && !has_several_runs(root_));
}

bool Catalog::is_own_experiment(const std::string& id) const {
  return id == "." ? is_experiment(root_)
                   : files::is_inner_path(id) && is_experiment_without_links(root_ / id);
}

void Catalog::search(const fs::path& folder, int depth, std::vector<std::string>& ids) const {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_symlink(ignored) || !entry->is_directory(ignored)) {
      continue;
    }
    if (is_experiment_without_links(entry->path())) {
      add_runs(entry->path(), entry->path().lexically_relative(root_), ids);
    } else if (depth < kDeepestFolder && !entry->path().filename().native().starts_with('.')) {
      search(entry->path(), depth + 1, ids);
    }
  }
}

std::vector<std::string> Catalog::ids() const {
  if (is_single()) {
    return {"."};
  }
  std::vector<std::string> ids;
  is_experiment(root_) ? add_runs(root_, ".", ids) : search(root_, 1, ids);
  std::ranges::sort(ids);
  return ids;
}

fs::path Catalog::locate(const std::string& id) const {
  if (id == "." && is_single()) {
    return root_;
  }
  if (is_own_experiment(id)) {
    return id == "." ? root_ : root_ / id;
  }
  if (const std::size_t mark = id.rfind(kRunMark);
      mark != std::string::npos && is_own_experiment(id.substr(0, mark))) {
    const fs::path store =
        select_run(root_ / id.substr(0, mark),
                   std::strtoll(id.c_str() + mark + kRunMark.size(), nullptr, 10))
            .store;
    if (std::error_code ignored; !fs::is_symlink(store, ignored)) {
      return store;
    }
  }
  throw InvalidArgument(fmt::format("there is no experiment '{}' here", id));
}

Map Catalog::listing() {
  Map listing{{"name", root_.filename().native()}, {"is_single", is_single()}};
  std::map<std::string, Row> rows;
  List experiments;
  for (const std::string& id : is_single() ? std::vector<std::string>() : ids()) {
    Row& row = rows[id] = std::move(rows_[id]);
    const fs::path path = locate(id);
    // A running experiment is always read again, since no file changes when its driver dies.
    if (std::string version = store_version(path);
        version != row.version || row.cells["state"] == Value(kRunning)) {
      row = {std::move(version), listed(path)};
      row.cells.set("id", id);
    }
    experiments.items.emplace_back(row.cells);
  }
  rows_ = std::move(rows);
  std::ranges::stable_sort(experiments.items, std::greater(),
                           [](const Value& row) { return row.as_map()["created"].as_double(); });
  listing.set("experiments", std::move(experiments));
  return listing;
}

}  // namespace tunewright::ui
