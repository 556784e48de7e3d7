#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "analysis/experiment.h"
#include "areas.h"
#include "base/values.h"
#include "driver/progress_table.h"
#include "model/keys.h"
#include "model/varied.h"
#include "values.h"

// What CLIReporter asks of the engine.
namespace tunewright::bindings {
namespace {

using namespace nb::literals;
using Records = std::vector<const Trial*>;
using Headings = std::vector<std::pair<std::string, std::string>>;  // by flat key

Map cells_under(const Headings& headings, const Map& values) {
  Map cells;
  for (const auto& [key, heading] : headings) {
    const Value* value = find_parameter(values, key);
    cells.set(heading, value != nullptr ? *value : Value(""));
  }
  return cells;
}

// Ranks and lays out trials by the rules of one experiment.
class TrialFormatter {
 public:
  explicit TrialFormatter(const Experiment& experiment) : definition_(experiment.definition()) {}

  [[nodiscard]] std::vector<Ranked> rank_records(const Records& records, const std::string& metric,
                                                 std::string_view mode) const {
    const RankingRules rules = RankingRules::of(definition_, {{metric, parse_mode(mode)}});
    std::vector<Candidate> candidates;
    for (const Trial* trial : records) {
      candidates.push_back(candidate_of(rules, *trial));
    }
    return rank(rules, candidates, candidates.size());
  }

  // Shows the first `count` records.
  [[nodiscard]] std::string table(const Records& records, std::size_t count,
                                  const Headings& parameters, const Headings& metrics,
                                  std::size_t inferred_metrics, std::size_t widest_cell) const {
    constexpr std::size_t kUnlimited = 100'000;
    const OutcomeRules rules(definition_);
    double longest = 0;
    for (const Trial* trial : records) {
      longest = std::max(longest, rules.length_of(*trial));
    }
    std::vector<ProgressRow> rows;
    for (const Trial* trial : std::span(records).first(std::min(count, records.size()))) {
      ProgressRow& row = rows.emplace_back(row_of(*trial, rules.outcome_of(*trial, longest), {}));
      if (!parameters.empty()) {
        row.parameters = cells_under(parameters, trial->plan.config);
      }
      const Map latest = trial->latest_metrics();
      row.objectives = row.metrics = Map();
      for_each_flat(latest, [&](std::string_view key, const Value& value) {
        if (row.metrics.size() < inferred_metrics && value.number() && !keys::is_automatic(key) &&
            std::ranges::count(metrics, key, &Headings::value_type::first) == 0) {
          row.metrics.set(key, value);
        }
      });
      deep_merge(row.metrics, cells_under(metrics, latest));
    }
    return format_table(rows, kUnlimited, widest_cell);
  }

 private:
  Map definition_;
};

}  // namespace

void bind_reporter(nb::module_& module) {
  nb::class_<TrialFormatter>(module, "TrialFormatter")
      .def(nb::init<const Experiment&>(), "experiment"_a)
      .def("rank", &TrialFormatter::rank_records, "records"_a, "metric"_a, "mode"_a)
      .def("table", &TrialFormatter::table, "records"_a, "count"_a, "parameters"_a, "metrics"_a,
           "inferred_metrics"_a, "widest_cell"_a);
}

}  // namespace tunewright::bindings
