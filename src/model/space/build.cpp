#include <fmt/format.h>

#include <algorithm>

#include "model/space/layout.h"

namespace tunewright {
namespace {

using Slot = Layout::Slot;

// Builds one config in place: first the constants and the point's values, then the functions, each
// when its turn comes or when another reads it.
class ConfigBuilder final : public PartialConfig {
 public:
  // `outer` is the config around a space that a function returned.
  ConfigBuilder(const Layout& layout, const Point& point, Rng& rng, const Map& given,
                PartialConfig* outer = nullptr)
      : layout_(layout), point_(point), rng_(rng), given_(given), outer_(outer) {}

  Sample run() && {
    varied_.reserve(point_.size());
    fill(layout_.slots().front(), sample_.value, false);
    for (Call& call : calls_) {
      finish(call);
      if (!call.follows_grid) {
        sample_.steady.append({call.slot->name, *call.place});
      }
    }
    sample_.varied.reserve(varied_.size());
    for (const Place& varied : varied_) {
      sample_.varied.append({varied.slot->name, *varied.value});
    }
    return std::move(sample_);
  }

  const Value& at(std::string_view path) override {
    const auto touches = [&](const Slot* slot) {
      return is_within(slot->name, path) || is_within(path, slot->name);
    };
    bool follows_grid = std::ranges::any_of(varied_, [&](const Place& varied) {
      return varied.slot->kind() == NodeKind::kGrid && touches(varied.slot);
    });
    for (Call& call : calls_) {
      if (touches(call.slot)) {
        finish(call);
        follows_grid |= call.follows_grid;
      }
    }
    if (!running_.empty()) {
      running_.back()->follows_grid |= follows_grid;
    }
    const Value* value = peek(path);
    if (value == nullptr) {
      throw InvalidArgument(fmt::format("the config has no '{}'", path));
    }
    return *value;
  }

  [[nodiscard]] const Value* peek(std::string_view path) const override {
    return find_path(sample_.value, path);
  }

  [[nodiscard]] bool is_ready(std::string_view path) const override {
    return std::ranges::all_of(
        calls_, [&](const Call& call) { return call.done || !is_within(call.slot->name, path); });
  }

 private:
  struct Place {
    const Slot* slot;
    const Value* value;
  };
  struct Call {
    const Slot* slot;
    Value* place;
    bool follows_grid;
    bool done = false;
  };

  [[nodiscard]] const Slot& child(const Slot& slot, std::size_t position) const {
    return layout_.slots()[slot.children[position]];
  }

  void fill(const Slot& slot, Value& out, bool in_grid) {
    const NodeKind kind = slot.kind();
    const bool is_container = kind == NodeKind::kMap || kind == NodeKind::kList;
    const bool is_listed = !varied_.empty() && varied_.back().value == &out;
    if (!is_container && kind != NodeKind::kConstant && !is_listed) {
      varied_.push_back({&slot, &out});
    }
    if (const Value* given = given_.find(slot.name)) {
      out = *given;
    } else if (kind == NodeKind::kConstant) {
      out = slot.space.node().value;
    } else if (kind == NodeKind::kRange) {
      out = slot.space.node().range.value(point_[slot.parameter], rng_);
    } else if (kind == NodeKind::kFunction) {
      calls_.push_back({&slot, &out, in_grid});
    } else if (kind == NodeKind::kMap) {
      fill_map(slot, out, in_grid);
    } else if (kind == NodeKind::kList) {
      out = slot.space.node().value;
      for (std::size_t position = 0; position < slot.children.size(); ++position) {
        fill(child(slot, position), out.as_list().items[position], in_grid);
      }
    } else {
      fill_option(slot, out, in_grid);
    }
  }

  void fill_option(const Slot& slot, Value& out, bool in_grid) {
    const double option = point_[slot.parameter];
    if (!(option >= 0 && option < static_cast<double>(slot.children.size()))) {
      throw InvalidArgument(fmt::format("'{}' has no option number {}", slot.name, option));
    }
    fill(child(slot, static_cast<std::size_t>(option)), out,
         in_grid || slot.kind() == NodeKind::kGrid);
  }

  void fill_map(const Slot& slot, Value& out, bool in_grid) {
    out = Map();
    Map& map = out.as_map();
    // Reserved, so that pointers to the entries stay valid.
    map.reserve(slot.children.size());
    const Entry* keys = slot.space.node().value.as_map().begin();
    for (std::size_t position = 0; position < slot.children.size(); ++position) {
      if (const Slot& field = child(slot, position); field.is_active(point_)) {
        map.append(keys[position]);
        fill(field, map.end()[-1].value, in_grid);
      }
    }
  }

  void finish(Call& call) {
    if (call.done) {
      return;
    }
    if (const auto first = std::ranges::find(running_, &call); first != running_.end()) {
      std::string cycle;
      for (auto waiting = first; waiting != running_.end(); ++waiting) {
        cycle += fmt::format("'{}' reads ", (*waiting)->slot->name);
      }
      throw RecursiveDependency(fmt::format("functions in the space wait for each other: {}'{}'",
                                            cycle, call.slot->name));
    }
    running_.push_back(&call);
    try {
      *call.place = evaluate(*call.slot);
    } catch (...) {
      // The function that reads this one may catch the error and go on.
      running_.pop_back();
      throw;
    }
    running_.pop_back();
    call.done = true;
  }

  Value evaluate(const Slot& slot) {
    PartialConfig& config = outer_ != nullptr ? *outer_ : *this;
    const Space result = slot.space.node().function(config);
    if (result.node().kind == NodeKind::kConstant) {
      return result.node().value;
    }
    if (result.node().has_grid) {
      throw InvalidArgument(fmt::format("the function of '{}' cannot return a grid", slot.name));
    }
    const Layout layout(result);
    const Point point = layout.draw(rng_);
    const Map nothing_given;
    return ConfigBuilder(layout, point, rng_, nothing_given, &config).run().value;
  }

  const Layout& layout_;
  const Point& point_;
  Rng& rng_;
  const Map& given_;
  PartialConfig* outer_;
  Sample sample_;
  std::vector<Place> varied_;
  std::vector<Call> calls_;
  std::vector<Call*> running_;
};

}  // namespace

Sample Layout::build(const Point& point, Rng& rng, const Map& given) const {
  return ConfigBuilder(*this, point, rng, given).run();
}

}  // namespace tunewright
