#include "ui/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "tunewright/error.h"
#include "ui/summary.h"

namespace tunewright::ui {
namespace {

constexpr std::size_t kRecordedMetrics = 4;
constexpr std::size_t kRecordedOptions = 4;  // of each of a figure's choices
constexpr std::size_t kRecordedComparisons = 3;
constexpr std::size_t kRecordedTrials = 300;
constexpr std::size_t kRecordedFailures = 50;

template <typename Item>
std::span<const Item> first_of(const std::vector<Item>& items, std::size_t count) {
  return std::span(items).first(std::min(items.size(), count));
}

Query with(Query query, const std::string& name, const std::string& value) {
  query[name] = value;
  return query;
}

// Every combination is recorded, so progress varies only where it is a figure's only choice.
std::vector<Value> options_to_record(const Map& figure, const Map& choice, std::size_t count) {
  const std::vector<Value>& options = choice["options"].as_list().items;
  if (choice["field"] == Value("progress")) {
    return figure["choices"].as_list().items.size() == 1 ? options : std::vector{choice["value"]};
  }
  const std::span<const Value> first = first_of(options, count);
  return {first.begin(), first.end()};
}

class AnswerRecorder {
 public:
  explicit AnswerRecorder(Site& site) : site_(site) {}

  RecordedAnswers take() {
    const Map listing = ask("experiments", {});
    for (const Value& row : listing["experiments"].as_list().items) {
      if (row.as_map().number("trials") > row.as_map().number("failed")) {
        comparable_.push_back(row.as_map()["id"].as_string());
      }
    }
    for (const std::string& id : site_.catalog().ids()) {
      const std::size_t before = answers_.size();
      try {
        record_experiment(id);
      } catch (const StorageError& error) {
        answers_.resize(before);
        add("summary", {{"experiment", id}}, damaged_summary(id, error.what()));
        note_problem(id, error.what());
      }
    }
    answers_ += ']';
    return {std::move(answers_), std::move(problems_)};
  }

 private:
  void add(std::string_view endpoint, const Query& query, const Map& answer) {
    Map fields;
    for (const auto& [name, value] : query) {
      fields.set(name, value);
    }
    answers_ += answers_ == "[" ? "[" : ", [";
    append_json_string(answers_, endpoint);
    append_json(answers_.append(", "), fields);
    append_json(answers_.append(", "), answer, {.strict = true});
    answers_ += ']';
  }

  void note_problem(std::string_view id, std::string_view cause) {
    problems_.push_back(fmt::format("the experiment '{}' cannot be read: {}", id, cause));
  }

  Map ask(std::string_view endpoint, const Query& query) {
    Map answer = site_.answer(endpoint, query);
    add(endpoint, query, answer);
    return answer;
  }

  void record_experiment(const std::string& id) {
    const Query base{{"experiment", id}};
    const Map summary = ask("summary", base);
    if (summary["state"] == Value(kDamaged)) {
      note_problem(id, summary["stamp"].as_string());
      return;
    }
    ask("advice", base);
    std::set<TrialId> leaders = record_views(base, summary, kRecordedOptions);
    const std::vector<Value>& metrics = summary["metrics"].as_list().items;
    for (std::size_t index = 1; index < std::min(metrics.size(), kRecordedMetrics); ++index) {
      const Query query = with(base, "metric", metrics[index].as_string());
      leaders.merge(record_views(query, ask("summary", query), 2));
    }
    record_trials(base, std::move(leaders));
    record_comparisons(base);
  }

  // Returns the trials on the leaderboard.
  std::set<TrialId> record_views(const Query& base, const Map& summary, std::size_t options) {
    for (const Value& view : summary["views"].as_list().items) {
      record_figure(with(base, "view", view.as_string()), options);
    }
    ask("ranking", base);
    std::set<TrialId> leaders;
    for (const Value& row : summary["leaderboard/rows"].as_list().items) {
      leaders.insert(row.as_map()["number"].as_int());
    }
    return leaders;
  }

  // The page's requests name no choice until the user makes one, and from then on name them all.
  void record_figure(const Query& base, std::size_t options) {
    const Map figure = ask("figure", base);
    std::vector<Query> queries = {base};
    for (const Value& choice : figure["choices"].as_list().items) {
      std::vector<Query> longer;
      for (const Value& option : options_to_record(figure, choice.as_map(), options)) {
        for (const Query& query : queries) {
          longer.push_back(with(query, choice.as_map()["field"].as_string(), option.as_string()));
        }
      }
      queries = std::move(longer);
    }
    for (const Query& query : queries) {
      if (query != base) {
        ask("figure", query);
      }
    }
  }

  // The leaders, the first failures, and then as many as there is room for from the start.
  void record_trials(const Query& base, std::set<TrialId> wanted) {
    constexpr std::size_t kOutcomeCell = 2;
    const Map table = ask("trials", base);
    const std::vector<Value>& rows = table["rows"].as_list().items;
    const Value failed = to_string(TrialOutcome::kFailed);
    std::size_t failures = 0;
    for (TrialId number = 0; number < std::ssize(rows) && failures < kRecordedFailures; ++number) {
      if (rows[number].as_list().items[kOutcomeCell] == failed) {
        wanted.insert(number);
        ++failures;
      }
    }
    for (TrialId number = 0; number < std::ssize(rows) && wanted.size() < kRecordedTrials;
         ++number) {
      wanted.insert(number);
    }
    for (const TrialId number : wanted) {
      ask("trial", with(base, "number", std::to_string(number)));
    }
  }

  void record_comparisons(const Query& base) {
    std::vector<std::string> others = comparable_;
    std::erase(others, base.at("experiment"));
    for (const std::string& compared : first_of(others, kRecordedComparisons)) {
      try {
        for (const char* view : {"comparison", "compared_slices"}) {
          record_figure(with(with(base, "other", compared), "view", view), kRecordedOptions);
        }
      } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): its own page says so
      }
    }
  }

  Site& site_;
  std::vector<std::string> comparable_;  // those with a trial that has not failed, newest first
  std::string answers_ = "[";
  std::vector<std::string> problems_;
};

}  // namespace

RecordedAnswers record_answers(Site& site) { return AnswerRecorder(site).take(); }

}  // namespace tunewright::ui
