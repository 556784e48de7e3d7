#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/json.h"
#include "import/optuna_study.h"
#include "import/readers.h"
#include "store/layout.h"
#include "store/sqlite.h"
#include "tunewright/error.h"

namespace tunewright {

namespace {

constexpr std::array<std::string_view, 5> kStateNames = {"RUNNING", "COMPLETE", "PRUNED", "FAIL",
                                                         "WAITING"};

// SQL has no infinities, so the next column names them.
double value_at(const sqlite::Query& row, int column) {
  const std::string_view type = row.blob(column + 1);
  return type == "INF_POS"   ? HUGE_VAL
         : type == "INF_NEG" ? -HUGE_VAL
         : type == "NAN"     ? NAN
                             : row.real(column);
}

void read_trials(const sqlite::Database& database, std::int64_t study_id,
                 std::vector<OptunaTrial>& trials) {
  std::map<std::int64_t, std::size_t> places;
  for (auto row =
           database.query("SELECT trial_id, state, datetime_start, datetime_complete FROM trials "
                          "WHERE study_id = ? ORDER BY number",
                          study_id);
       row.next();) {
    places[row.integer(0)] = trials.size();
    trials.push_back({.state = static_cast<OptunaTrial::State>(
                          std::ranges::find(kStateNames, row.blob(1)) - kStateNames.begin()),
                      .started = unix_time_of(row.blob(2)),
                      .ended = unix_time_of(row.blob(3))});
  }
  const auto for_each_row = [&](const char* sql, const auto& read) {
    for (auto row = database.query(sql); row.next();) {
      if (const auto place = places.find(row.integer(0)); place != places.end()) {
        read(trials[place->second], row);
      }
    }
  };
  for_each_row(
      "SELECT trial_id, param_name, param_value, distribution_json FROM trial_params ORDER BY "
      "param_id",
      [](OptunaTrial& trial, const sqlite::Query& row) {
        trial.set_param(std::string(row.blob(1)), row.real(2), row.blob(3));
      });
  for_each_row("SELECT trial_id, value, value_type FROM trial_values ORDER BY objective",
               [](OptunaTrial& trial, const sqlite::Query& row) {
                 trial.values.push_back(value_at(row, 1));
               });
  for_each_row(
      "SELECT trial_id, step, intermediate_value, intermediate_value_type FROM "
      "trial_intermediate_values",
      [](OptunaTrial& trial, const sqlite::Query& row) {
        trial.curve[row.integer(1)] = value_at(row, 2);
      });
  for_each_row("SELECT trial_id, key, value_json FROM trial_user_attributes",
               [](OptunaTrial& trial, const sqlite::Query& row) {
                 trial.user_attrs.set(row.blob(1), parse_json(row.blob(2)));
               });
  for_each_row("SELECT trial_id, key, value_json FROM trial_system_attributes",
               [](OptunaTrial& trial, const sqlite::Query& row) {
                 trial.system_attrs.set(row.blob(1), parse_json(row.blob(2)));
               });
}

}  // namespace

PastExperiment read_optuna_database(const std::filesystem::path& file,
                                    const ImportOptions& options) {
  using Access = sqlite::Database::Access;
  // Neither way leaves a file beside the source.
  const sqlite::Database database(absolute(file), exists(layout::log_of(file))
                                                      ? Access::kReadUnlocked
                                                      : Access::kReadImmutable);
  if (database.integer("SELECT count(*) FROM sqlite_master WHERE name = 'trial_params'") == 0) {
    throw InvalidArgument(file.native() + " is an SQLite file, but not Optuna's");
  }
  if (database.integer(
          "SELECT count(*) FROM pragma_table_info('trial_values') WHERE name = 'value_type'") ==
      0) {
    throw InvalidArgument(file.native() +
                          " is from before Optuna 3: run 'optuna storage upgrade' on a copy");
  }
  std::vector<std::int64_t> ids;
  std::vector<std::string> names;
  for (auto row = database.query("SELECT study_id, study_name FROM studies"); row.next();) {
    ids.push_back(row.integer(0));
    names.emplace_back(row.blob(1));
  }
  const std::size_t chosen = choose_study(names, options.study);
  OptunaStudy study{.name = names[chosen]};
  for (auto row = database.query(
           "SELECT direction FROM study_directions WHERE study_id = ? ORDER BY objective",
           ids[chosen]);
       row.next();) {
    study.modes.push_back(row.blob(0) == "MAXIMIZE" ? Mode::kMax : Mode::kMin);
  }
  for (auto row = database.query(
           "SELECT key, value_json FROM study_system_attributes WHERE study_id = ?", ids[chosen]);
       row.next();) {
    study.system_attrs.set(row.blob(0), parse_json(row.blob(1)));
  }
  read_trials(database, ids[chosen], study.trials);
  return to_past_experiment(study, options);
}

}  // namespace tunewright
