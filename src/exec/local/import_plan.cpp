#include "exec/local/import_plan.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace tunewright {
namespace {

// What a first further server is taken to cost. Each later one, and each pair of refusals, doubles
// it, which bounds both the servers and the time lost on libraries that cannot be preloaded.
constexpr double kServerCostSeconds = 0.05;
constexpr std::size_t kRefusalsPerDoubling = 2;
constexpr std::size_t kMaxObservations = 4;

}  // namespace

std::size_t ImportPlan::find(const std::string& name) const {
  return static_cast<std::size_t>(std::ranges::find(imports_, name, &wire::Import::name) -
                                  imports_.begin());
}

void ImportPlan::observe(wire::Import import) {
  if (left_out_.contains(import.name)) {
    for (wire::Import& part : import.parts) {
      observe(std::move(part));
    }
    return;
  }
  const std::size_t index = find(import.name);
  if (index == imports_.size()) {
    imports_.push_back(std::move(import));
    return;
  }
  wire::Import& known = imports_[index];
  known.seconds += import.seconds;
  if (known.observations.size() < kMaxObservations) {
    std::ranges::move(import.observations, std::back_inserter(known.observations));
  }
}

std::optional<wire::Preload> ImportPlan::propose() {
  const std::size_t doublings = batch_ends_.size() + (left_out_.size() / kRefusalsPerDoubling);
  const double cost = kServerCostSeconds * std::exp2(static_cast<double>(doublings));
  // What came before a refused import goes alone, so that a further refusal does not repeat it.
  for (const std::size_t end : {tried_end_, imports_.size()}) {
    double seconds = 0;
    for (std::size_t index = loaded(); index < end; ++index) {
      seconds += imports_[index].seconds;
    }
    if (seconds >= cost) {
      proposed_end_ = end;
      return wire::Preload{{imports_.begin() + static_cast<std::ptrdiff_t>(loaded()),
                            imports_.begin() + static_cast<std::ptrdiff_t>(end)},
                           {left_out_.begin(), left_out_.end()}};
    }
  }
  return std::nullopt;
}

void ImportPlan::accept() { batch_ends_.push_back(proposed_end_); }

void ImportPlan::refuse(const std::string& name) {
  const std::size_t index = find(name);
  if (index < loaded() || index >= proposed_end_) {
    abandon();
    return;
  }
  leave_out(index);
}

void ImportPlan::abandon() {
  const auto first = imports_.begin() + static_cast<std::ptrdiff_t>(loaded());
  const auto last = imports_.begin() + static_cast<std::ptrdiff_t>(proposed_end_);
  std::for_each(first, last, [this](const wire::Import& each) { left_out_.insert(each.name); });
  imports_.erase(first, last);
  tried_end_ = 0;
}

bool ImportPlan::withdraw(const std::string& name) {
  const std::size_t index = find(name);
  if (index == imports_.size()) {
    return false;
  }
  std::erase_if(batch_ends_, [index](std::size_t end) { return end > index; });
  leave_out(index);
  return true;
}

// Its parts take its place.
void ImportPlan::leave_out(std::size_t index) {
  const auto place = imports_.begin() + static_cast<std::ptrdiff_t>(index);
  std::vector<wire::Import> rest(std::make_move_iterator(place),
                                 std::make_move_iterator(imports_.end()));
  imports_.erase(place, imports_.end());
  left_out_.insert(rest.front().name);
  tried_end_ = index;
  for (wire::Import& import : rest) {
    observe(std::move(import));
  }
}

}  // namespace tunewright
