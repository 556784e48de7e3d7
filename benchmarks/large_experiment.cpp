// Writes a large experiment for dashboard.py and growth.py, much faster than running one would.
//
//     large_experiment_benchmark DIRECTORY TRIALS [TRIALS_PER_SECOND [REPORTS]]
//
// Adds TRIALS trials of six parameters to what the directory holds. Each reports REPORTS times, by
// default ten.

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <functional>
#include <thread>

#include "base/random.h"
#include "store/store.h"
#include "tunewright/space.h"

namespace tunewright {
namespace {

constexpr std::size_t kMaxFactsPerCommit = 1000;
constexpr TrialId kWorkers = 8;
constexpr std::int64_t kUnixTime = 1'800'000'000;

Space search_space() {
  return {{"lr", loguniform(1e-5, 1)},
          {"momentum", uniform(0, 1)},
          {"dropout", uniform(0, 0.6)},
          {"layers", randint(1, 9)},
          {"batch_size", choice({16, 32, 64, 128})},
          {"optimizer", choice({"adam", "sgd", "rmsprop"})}};
}

void add_trial(const std::function<void(Fact)>& add, const Space& space, TrialId number,
               std::int64_t reports) {
  const Map config = space.draw(number).as_map();
  Stamper stamper{.trial_id = fmt::format("1f2e3_{:05}", number),
                  .pid = 4242,
                  .hostname = "node-17",
                  .node_ip = "127.0.0.1"};
  const std::string name = "train_" + stamper.trial_id;
  const std::string tag = fmt::format("{}_batch_size=32,dropout=0.1234,layers=3,lr=0.0123", number);
  const TrialPlan plan{stamper.trial_id, name, name + tag, tag, config, config, {.cpu = 1}};
  const TrialId round = number / kWorkers;
  const auto start = static_cast<double>(round);
  TrialState state{.status = Status::kRunning,
                   .phase = Phase::kTraining,
                   .attempt = 1,
                   .placement = {.slot = number % kWorkers, .resources = plan.resources},
                   .started_at = start};
  add({number, start, fact::Created{{.number = number, .plan = plan}}});
  add({number, start, fact::Moved{state}});

  const double floor = (0.05 * std::pow(std::log10(config["lr"].as_double()) + 2, 2)) +
                       std::abs(config["momentum"].as_double() - 0.7);
  for (Rng rng(1, number); state.position < reports;) {
    const auto step = static_cast<double>(++state.position);
    const double loss = floor + (1 / step) + (0.05 * rng.uniform());
    Map result{{"loss", loss}, {"accuracy", std::exp(-loss)}};
    stamper.stamp(result, 0.1, kUnixTime);
    add({number, start + (step / static_cast<double>(reports)),
         fact::Reported{std::make_shared<const Map>(std::move(result)), 1, state.position,
                        fact::Reported::kScheduler}});
  }
  state.status = Status::kTerminated;
  state.phase = Phase::kIdle;
  state.reason = EndReason::kReturned;
  state.run_time_s = 1;
  add({number, start + 1, fact::Moved{state}});
}

void add_trials(const std::string& directory, TrialId count, double per_second,
                std::int64_t reports) {
  const Space space = search_space();
  Store store(directory);
  store.set_definition({{"objectives", List{{Map{{"metric", "loss"}, {"mode", "min"}}}}},
                        {"source", Map{{"name", "random"}, {"space", space.describe()}}}});
  std::vector<Fact> facts;
  const auto add = [&](Fact fact) {
    facts.push_back(std::move(fact));
    if (facts.size() == kMaxFactsPerCommit) {
      store.commit(std::exchange(facts, {}));
    }
  };
  const TrialId end = store.trial_count() + count;
  for (TrialId number = end - count; number < end; ++number) {
    add_trial(add, space, number, reports);
    if ((number + 1) % kWorkers == 0 || number + 1 == end) {
      store.commit(std::exchange(facts, {}));
      std::this_thread::sleep_for(std::chrono::duration<double>(kWorkers / per_second));
    }
  }
  store.save_snapshot({});
}

}  // namespace
}  // namespace tunewright

int main(int count, char** arguments) {
  if (count < 3) {
    fmt::print(stderr, "usage: {} DIRECTORY TRIALS [TRIALS_PER_SECOND [REPORTS]]\n", arguments[0]);
    return 2;
  }
  tunewright::add_trials(arguments[1], std::stol(arguments[2]),
                         count > 3 ? std::stod(arguments[3]) : INFINITY,
                         count > 4 ? std::stol(arguments[4]) : 10);
}
