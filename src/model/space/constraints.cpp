#include "model/space/constraints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/values.h"

namespace tunewright {
namespace {

constexpr int kMaxDraws = 100'000;
// Building a config calls the user's functions, which may be slow.
constexpr int kMaxBuilds = 10'000;

}  // namespace

Constraints::Constraints(std::shared_ptr<const Layout> layout,
                         const std::vector<Constraint>& constraints)
    : layout_(std::move(layout)) {
  for (const Constraint& constraint : constraints) {
    texts_.push_back(constraint.text);
    if (constraint.test) {
      on_config_.push_back(constraint.test);
    } else {
      add_text(constraint.text);
    }
  }
}

void Constraints::add_text(const std::string& text) {
  OnPoint constraint{Expression(text)};
  bool reads_function = false;
  for (const std::string& name : constraint.expression.names()) {
    for (const Site& site : constraint.sites.emplace_back(sites_of(name, text))) {
      reads_function |= site.slot->kind() == NodeKind::kFunction;
    }
  }
  if (reads_function) {
    on_config_.emplace_back([expression = constraint.expression](const Map& config) {
      return meets_all({&expression, 1}, config);
    });
  } else {
    on_point_.push_back(std::move(constraint));
  }
}

std::vector<Constraints::Site> Constraints::sites_of(const std::string& name,
                                                     const std::string& text) const {
  std::vector<Site> sites;
  std::vector<std::string> known;
  for (const Layout::Slot& slot : layout_->slots()) {
    known.push_back(slot.name);
    if (!is_within(name, slot.name)) {
      continue;
    }
    const std::string rest = name.substr(std::min(name.size(), slot.name.size() + 1));
    const Value* constant =
        slot.kind() == NodeKind::kConstant ? find_path(slot.space.node().value, rest) : nullptr;
    if (constant != nullptr || slot.kind() == NodeKind::kFunction ||
        (slot.kind() == NodeKind::kRange && rest.empty())) {
      sites.push_back({&slot, constant});
    }
  }
  if (!sites.empty()) {
    return sites;
  }
  const std::string near = nearest_spelling(name, known);
  std::string hint = "text goes between quotes";
  if (!near.empty() && near != name) {
    hint = fmt::format("did you mean '{}'?", near);
  } else if (name.find('/') != std::string::npos) {
    hint = "to divide, put spaces around the slash";
  }
  throw InvalidArgument(fmt::format("constraint \"{}\": the search space has no parameter '{}'; {}",
                                    text, name, hint));
}

bool Constraints::allows(const Point& point) const {
  return std::ranges::all_of(on_point_, [&](const OnPoint& constraint) {
    const auto lookup = [&](std::size_t name) -> std::optional<Value> {
      for (const auto& [slot, constant] : constraint.sites[name]) {
        if (slot->is_active(point) && constant != nullptr) {
          return *constant;
        }
        if (slot->is_active(point) && !std::isnan(point[slot->parameter])) {
          return slot->space.node().range.value(point[slot->parameter]);
        }
      }
      return std::nullopt;
    };
    return constraint.expression.violation(lookup).value_or(0) <= 0;
  });
}

bool Constraints::allows(const Map& config) const {
  return std::ranges::all_of(on_config_, [&](const auto& test) { return test(config); });
}

std::optional<Constraints::Drawn> Constraints::draw(Rng& rng, const Point& fixed,
                                                    const Map& given) const {
  const bool can_change =
      layout_->space().node().has_function || fixed.size() < layout_->parameters().size() ||
      std::ranges::any_of(fixed, [](double value) { return std::isnan(value); });
  const int max_draws = can_change ? kMaxDraws : 1;
  for (int draws = 0, builds = 0; draws < max_draws && builds < kMaxBuilds; ++draws) {
    Point point = layout_->draw(rng, fixed);
    if (!allows(point)) {
      continue;
    }
    ++builds;
    Sample sample = layout_->build(point, rng, given);
    if (allows(sample.value.as_map())) {
      return Drawn{std::move(point), std::move(sample)};
    }
  }
  return std::nullopt;
}

void Constraints::refuse(std::string_view where) const {
  throw InvalidArgument(fmt::format("found no config in {} that meets the constraints: {}", where,
                                    fmt::join(texts_, "; ")));
}

}  // namespace tunewright
