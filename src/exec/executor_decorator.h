#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "exec/executor.h"

namespace tunewright {

// The base of an executor that changes another's commands and events, and passes all else through.
class ExecutorDecorator : public Executor {
 public:
  explicit ExecutorDecorator(std::shared_ptr<Executor> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] std::vector<Node> nodes() const override { return inner_->nodes(); }
  [[nodiscard]] bool is_elastic() const override { return inner_->is_elastic(); }
  void set_demand(const std::vector<Demand>& demands) override { inner_->set_demand(demands); }
  [[nodiscard]] Capacity capacity() const override { return inner_->capacity(); }
  void wind_down() override { inner_->wind_down(); }
  [[nodiscard]] std::map<TrialId, ProcessId> supervisors() const override {
    return inner_->supervisors();
  }
  [[nodiscard]] double now() const override { return inner_->now(); }
  void wake() override { inner_->wake(); }
  void watch(int descriptor) override { inner_->watch(descriptor); }
  void watch_poller(const Poller& other) override { inner_->watch_poller(other); }
  void close() override { inner_->close(); }

 protected:
  [[nodiscard]] Executor& inner() const { return *inner_; }

 private:
  std::shared_ptr<Executor> inner_;
};

}  // namespace tunewright
