#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/json.h"
#include "schedule/bench.h"
#include "schedule/hyperband.h"

namespace tunewright {
namespace {

const Map kNames{{"AsyncHyperBandScheduler", "async_hyperband"},
                 {"HyperBandForBOHB", "hb_bohb"},
                 {"HyperBandScheduler", "hyperband"},
                 {"MedianStoppingRule", "median_stopping_rule"}};

void note_trials(Map& seen, std::string_view key, std::vector<TrialId> trials) {
  std::sort(trials.begin(), trials.end());
  if (!trials.empty()) {
    seen.set(key, List{{trials.begin(), trials.end()}});
  }
}

template <typename Kind>
std::vector<TrialId> trials_of(const Bench& bench) {
  std::vector<TrialId> trials;
  for (const Kind& effect : bench.all<Kind>()) {
    trials.push_back(effect.trial);
  }
  return trials;
}

Value decide(Bench& bench, TrialId trial, const Map& event) {
  Map result = bench.result(*event.number("time"), event.number("value").value_or(0));
  if (!event.contains("value")) {
    result.erase("score");
  }
  const Decision decision = bench.report(trial, result);
  return decision == kContinue ? "CONTINUE" : (decision == kPause ? "PAUSE" : "STOP");
}

// Feeds the event's inputs to the scheduler, and returns the line that its answers make.
Map play(Bench& bench, const Map& event) {
  Map seen;
  for (const char* input : {"event", "trial", "time", "value"}) {
    if (event.contains(input)) {
      seen.set(input, event[input]);
    }
  }
  const std::string& kind = event["event"].as_string();
  const auto trial = static_cast<TrialId>(event.number("trial").value_or(-1));
  bench.effects.clear();
  if (kind == "add") {
    EXPECT_EQ(bench.add(), trial);
    if (const auto* hyperband = dynamic_cast<HyperBand*>(bench.scheduler.get())) {
      const auto& [number, newest] = *hyperband->brackets().rbegin();
      EXPECT_EQ(newest.members().back().trial, trial);
      seen.set("bracket", number);
    }
  } else if (kind == "choose") {
    const std::optional<TrialId> chosen = bench.choose();
    seen.set("chosen", or_null(chosen));
    if (chosen) {
      bench[*chosen].status = Status::kRunning;
    }
  } else if (kind == "result") {
    seen.set("decision", decide(bench, trial, event));
    if (const std::optional<double> budget = bench.budget()) {
      seen.set("budget", static_cast<std::int64_t>(*budget));
    }
  } else if (kind == "complete") {
    bench.complete(trial, *event.number("time"), *event.number("value"));
  } else {
    kind == "error" ? bench.fail(trial) : bench.remove(trial);
  }
  note_trials(seen, "stopped", trials_of<effect::Stop>(bench));
  note_trials(seen, "unpaused", trials_of<effect::Release>(bench));
  note_trials(seen, "searcher_pause", bench.told_searcher(true));
  note_trials(seen, "searcher_unpause", bench.told_searcher(false));
  return seen;
}

void replay_trace(const std::filesystem::path& path, bool sends_closing_calls, bool reloads) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  const Map header = parse_json(line).as_map();
  Bench bench(kNames[header["scheduler"].as_string()].as_string(), header["params"].as_map());
  bench.sends_closing_calls = sends_closing_calls;
  std::int64_t count = 0;
  while (std::getline(file, line)) {
    const Map event = parse_json(line).as_map();
    const Map seen = play(bench, event);
    ++count;
    ASSERT_TRUE(seen == event) << path << ":" << count + 1 << "\n" << to_json(seen) << "\n" << line;
    if (reloads) {
      bench.reload();
    }
  }
  EXPECT_EQ(count, header["events"].as_int());
}

void replay_all(bool sends_closing_calls, bool reloads) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(TEST_DATA "/traces")) {
    if (entry.path().extension() == ".jsonl") {
      replay_trace(entry.path(), sends_closing_calls, reloads);
      ++count;
    }
  }
  EXPECT_EQ(count, 24);
}

TEST(Traces, ReplayExactly) { replay_all(false, false); }
TEST(Traces, ReplayExactlyWithClosingCalls) { replay_all(true, false); }
TEST(Traces, ReplayExactlyWhenReloadedAfterEveryEvent) { replay_all(true, true); }

}  // namespace
}  // namespace tunewright
