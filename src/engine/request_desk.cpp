#include "engine/request_desk.h"

#include "base/values.h"
#include "engine/definition.h"
#include "os/trash.h"

namespace tunewright {
namespace {

constexpr double kRequestCheckS = 0.2;

}  // namespace

void RequestDesk::recall(const std::vector<Fact>& answers, const Map& stored) {
  if (answers.empty()) {
    return;
  }
  controller_.recall_requests(answers);
  follow_settings();
  for (const Fact& fact : answers) {
    answered_.insert(std::get<fact::Steered>(fact.what).request.id);
  }
  if (const Value* steered = stored.find(kSteeredRanges)) {
    definition_.set(kSteeredRanges, *steered);
  }
}

void RequestDesk::open(const std::string& directory) {
  directory_ = directory;
  inbox_.emplace(directory, controller_.settings().run_id).open();
}

void RequestDesk::take(const Store& store, double now, bool is_resuming) {
  due_ = now + kRequestCheckS;
  for (const auto& [request, damage] : inbox_->letters()) {
    if (answered_.contains(request.id)) {
      inbox_->remove(request.id);
    } else if (controller_.stage().kind == fact::Stage::Kind::kRunning) {
      answered_.insert(request.id);
      if (!damage.empty()) {
        controller_.refuse(now, request, "its file cannot be read: " + damage);
      } else if (is_resuming && request.action == Request::Action::kStopRun) {
        controller_.refuse(now, request, "the driver that it was meant for had ended");
      } else {
        controller_.steer(now, request, [&](const auto& visit) { store.replay(0, visit); });
      }
    }
  }
}

std::vector<const fact::Steered*> RequestDesk::settle(Store& store) {
  std::vector<const fact::Steered*> answers;
  for (const Fact& fact : controller_.step().facts) {
    if (const auto* answer = std::get_if<fact::Steered>(&fact.what)) {
      answers.push_back(answer);
      if (const Value* ranges = answer->before.find(setting::kRanges)) {
        deep_merge(definition_, {{kSteeredRanges, *ranges}});
      }
    }
  }
  if (answers.empty()) {
    return answers;
  }
  follow_settings();
  store.set_definition(definition_);
  // A file goes only once its answer would survive a power cut.
  if (!sync_commits(directory_)) {
    for (const fact::Steered* answer : answers) {
      inbox_->remove(answer->request.id);
    }
  }
  return answers;
}

void RequestDesk::follow_settings() {
  const Map present = define_experiment(controller_.settings(), policies_);
  for (const char* key :
       {"source", "total_trials", setting::kSamples, setting::kTimeBudget, setting::kConcurrency}) {
    definition_.set(key, present[key]);
  }
}

}  // namespace tunewright
