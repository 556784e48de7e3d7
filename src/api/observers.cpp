#include "api/observers.h"

#include "api/trial_result.h"

namespace tunewright {
namespace {

class ObserverAdapter final : public Observer {
 public:
  explicit ObserverAdapter(std::shared_ptr<TrialObserver> observer)
      : observer_(std::move(observer)) {}

  [[nodiscard]] bool runs_user_code() const override { return true; }
  [[nodiscard]] std::string_view name() const override { return "observers"; }
  void on_opened(const std::string& directory) override { directory_ = directory; }
  void on_defined(const Map& definition) override { outcome_rules_ = OutcomeRules(definition); }
  void on_end() override { observer_->on_experiment_end(); }

  void on_trial_event(TrialEvent::Kind kind, const Trial& trial) override {
    const auto shown = [&] {
      return to_trial_result(trial, outcome_rules_.outcome_of(trial), directory_);
    };
    if (kind == TrialEvent::Kind::kStarted) {
      observer_->on_start(shown());
    } else if (kind == TrialEvent::Kind::kReported) {
      observer_->on_result(shown(), *trial.last_result);
    } else if (kind == TrialEvent::Kind::kSaved) {
      observer_->on_checkpoint(shown());
    } else if (kind == TrialEvent::Kind::kFinished) {
      observer_->on_finish(shown());
    }
  }

 private:
  std::shared_ptr<TrialObserver> observer_;
  std::string directory_;
  OutcomeRules outcome_rules_;
};

}  // namespace

std::shared_ptr<Observer> adapt_observer(std::shared_ptr<TrialObserver> observer) {
  return std::make_shared<ObserverAdapter>(std::move(observer));
}

}  // namespace tunewright
