#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "model/space/revision.h"
#include "search/grid_walk.h"
#include "search/sources.h"

namespace tunewright {
namespace {

constexpr std::int64_t kVariantStateVersion = 1;
constexpr std::int64_t kMaxSkippedCells = 10'000'000;

const Value* memo_field(const Proposal& proposal, std::string_view key) {
  return proposal.memo.is_map() ? proposal.memo.as_map().find(key) : nullptr;
}

// The trials form a sequence of walks through the grid: one for the defaults, one for each of
// points_to_evaluate, then plain ones. Each adopted trial earns its cell a credit, and the cursor
// skips cells with credits. Trials from an earlier, narrower space therefore count like the
// source's own, and no cell runs too often.
class VariantSource final : public Source {
 public:
  // With `had_defaults`, their walk keeps its place although the new ranges may exclude them all.
  VariantSource(SearchSpec spec, bool constant_grid_search, bool had_defaults = false)
      : spec_(std::move(spec)),
        constant_grid_search_(constant_grid_search),
        layout_(config_layout(spec_.space)),
        constraints_(layout_, spec_.constraints),
        defaults_(layout_->defaults() || !had_defaults ? layout_->defaults()
                                                       : Defaults{layout_->preset({}), false}),
        fingerprint_(make_fingerprint()) {
    for (const std::string& text : spec_.result_constraints) {
      const Expression checked(text);
    }
    add_walks();
  }

  void prepare(const Context& context) override {
    if (context.scheduler.changes_configs && !constraints_.empty()) {
      throw InvalidArgument(
          "constraints on parameters cannot be combined with a scheduler that changes configs, "
          "such as PopulationBasedTraining or PB2, since it could break them; narrow its ranges "
          "instead");
    }
    seed_ = context.seed;
    set_samples(context.num_samples, 0);
  }

  void set_samples(std::optional<std::int64_t> num_samples, std::int64_t /*added*/) override {
    walk_count_ = num_samples ? std::optional(std::max(*num_samples, plain())) : std::nullopt;
    total_.reset();
    settle();
  }

  [[nodiscard]] Proposal complete(TrialId trial, const Map& point) const override {
    return draw_added(*layout_, constraints_, point, Rng(seed_, static_cast<std::uint64_t>(trial)));
  }

  // The grids stay as they are, and so the cursor keeps its meaning.
  void set_ranges(const Map& ranges) override {
    SearchSpec spec = spec_;
    spec.space = with_ranges(spec_.space, ranges);
    VariantSource revised(std::move(spec), constant_grid_search_, defaults_.has_value());
    spec_ = std::move(revised.spec_);
    layout_ = revised.layout_;
    constraints_ = revised.constraints_;
    defaults_ = revised.defaults_;
    fingerprint_ = revised.fingerprint_;
    walks_.clear();
    add_walks();
    total_.reset();
    settle();
  }

  [[nodiscard]] std::optional<std::int64_t> total() const override {
    if (!total_) {
      total_ = count_total();
    }
    return *total_;
  }

  [[nodiscard]] bool is_adaptive() const override { return false; }

  Answer propose(TrialId trial, const std::string& /*trial_id*/) override {
    for (std::int64_t failures = 1; !at_end(); ++failures) {
      if (auto proposal = draw(trial)) {
        return std::move(*proposal);
      }
      // No draw meets the constraints in this cell, but one may in the next.
      if (failures >= walk().admitted().value_or(walk().size())) {
        refuse(kind_of_walk());
      }
      has_skipped_ = true;
      total_.reset();
      pass_cell();
      settle();
    }
    if (has_skipped_ && adopted_ == 0) {
      refuse(plain());
    }
    return Exhausted{has_skipped_ ? "Some grid points were left out: no draw met the constraints."
                                  : ""};
  }

  void adopt(TrialId trial, const std::string& /*trial_id*/, const Proposal& proposal) override {
    if (trial < adopted_ || is_rerun(proposal.memo)) {
      return;
    }
    adopted_ = trial + 1;
    if (is_added(proposal.memo)) {
      total_.reset();
      return;
    }
    if (const Value* steady = memo_field(proposal, "steady")) {
      steady_ = steady->as_map();
      steady_walk_ = proposal.memo.as_map().at("walk").as_int();
    }
    const Value* preset = memo_field(proposal, "preset");
    const std::int64_t kind =
        preset != nullptr ? std::clamp<std::int64_t>(preset->as_int() + first_point(), 0, plain())
                          : plain();
    const auto cell = walk_of(kind).cell_of(proposal, memo_field(proposal, "grid"));
    if (!at_end() && kind == kind_of_walk() && cell == cursor_.cell) {
      pass_cell();
    } else {
      total_.reset();
      if (cell && walk_of(kind).admits(*cell)) {
        ++credits_[{kind, *cell}];
      }
    }
    settle();
  }

  [[nodiscard]] Map describe() const override {
    Map description{{"name", "random"}};
    if (constant_grid_search_) {
      description.set("constant_grid_search", true);
    }
    return describe_search(std::move(description), spec_);
  }

  [[nodiscard]] Value save() const override {
    List credits;
    for (const auto& [place, count] : credits_) {
      credits.items.emplace_back(List{{place.first, place.second, count}});
    }
    return Map{{"variants", kVariantStateVersion},
               {"space", fingerprint_},
               {"adopted", adopted_},
               {"walk", cursor_.walk},
               {"cell", cursor_.cell},
               {"passed", cursor_.passed},
               {"steady", steady_},
               {"steady_walk", steady_walk_},
               {"credits", credits}};
  }

  bool load(const Value& state) override {
    const Value* space = find_path(state, "space");
    if (space == nullptr || *space != Value(fingerprint_) ||
        state.as_map().number("variants") != kVariantStateVersion) {
      return false;
    }
    const Map& map = state.as_map();
    adopted_ = map["adopted"].as_int();
    cursor_ = {map["walk"].as_int(), map["cell"].as_int(), map["passed"].as_int()};
    steady_ = map["steady"].as_map();
    steady_walk_ = map["steady_walk"].as_int();
    credits_.clear();
    for (const Value& credit : map["credits"].as_list().items) {
      const std::vector<Value>& fields = credit.as_list().items;
      credits_[{fields.at(0).as_int(), fields.at(1).as_int()}] = fields.at(2).as_int();
    }
    total_.reset();
    settle();
    return true;
  }

 private:
  struct Cursor {
    std::int64_t walk = 0;
    std::int64_t cell = 0;
    std::int64_t passed = 0;  // how many of this walk's admitted cells precede the cursor
  };

  // The kinds of the walk for the first of points_to_evaluate, and of a walk without a preset.
  [[nodiscard]] std::int64_t first_point() const { return defaults_ ? 1 : 0; }
  [[nodiscard]] std::int64_t plain() const {
    return first_point() + std::ssize(spec_.points_to_evaluate);
  }
  [[nodiscard]] std::int64_t kind_of_walk() const { return std::min(cursor_.walk, plain()); }
  [[nodiscard]] const GridWalk& walk_of(std::int64_t kind) const {
    return walks_.at(static_cast<std::size_t>(kind));
  }
  [[nodiscard]] const GridWalk& walk() const { return walk_of(kind_of_walk()); }

  [[nodiscard]] bool at_end() const {
    return (walk_count_ && cursor_.walk >= *walk_count_) ||
           (cursor_.walk >= plain() && walk().size() == 0);
  }

  [[noreturn]] void refuse(std::int64_t kind) const {
    constraints_.refuse(kind == plain() ? "the search space"
                        : kind < first_point()
                            ? "the defaults"
                            : fmt::format("points_to_evaluate[{}]", kind - first_point()));
  }

  [[nodiscard]] std::string make_fingerprint() const {
    return fmt::format("{} {} {}", layout_->fingerprint(), plain(),
                       fmt::join(constraints_.texts(), ";"));
  }

  void add_walks() {
    if (defaults_) {
      add_walk(defaults_->preset);
    }
    for (const Map& partial : spec_.points_to_evaluate) {
      add_walk(layout_->preset(partial));
    }
    add_walk(layout_->preset({}));
  }

  void add_walk(Preset preset) {
    const GridWalk& added = walks_.emplace_back(*layout_, constraints_, std::move(preset));
    if (added.size() > 0 && added.admitted() == 0) {
      refuse(std::ssize(walks_) - 1);
    }
  }

  void pass_cell() {
    ++cursor_.cell;
    ++cursor_.passed;
  }

  // Moves the cursor to the next cell that is still to run.
  void settle() {
    std::int64_t skipped = 0;
    while (!at_end()) {
      if (cursor_.cell >= walk().size()) {
        cursor_ = {.walk = cursor_.walk + 1};
      } else if (!walk().admits(cursor_.cell)) {
        ++cursor_.cell;
        if (++skipped > kMaxSkippedCells) {
          constraints_.refuse(fmt::format("{} grid points in a row", kMaxSkippedCells));
        }
      } else if (spend_credit()) {
        pass_cell();
      } else {
        return;
      }
    }
  }

  bool spend_credit() {
    const auto credit = credits_.find({kind_of_walk(), cursor_.cell});
    if (credit == credits_.end()) {
      return false;
    }
    if (--credit->second == 0) {
      credits_.erase(credit);
    }
    return true;
  }

  [[nodiscard]] std::optional<Proposal> draw(TrialId trial) const {
    Rng rng(seed_, static_cast<std::uint64_t>(constant_grid_search_ ? ~cursor_.walk : trial));
    Map steady = steady_walk_ == cursor_.walk ? steady_ : Map();
    Map given = walk().preset().values;
    for (const Entry& entry : steady) {
      given.set(entry.key, entry.value);
    }
    auto drawn = constraints_.draw(rng, walk().point_of(cursor_.cell), given);
    if (!drawn) {
      return std::nullopt;
    }
    Map memo;
    if (cursor_.walk < plain()) {
      memo.set("preset", cursor_.walk - first_point());
    }
    if (cursor_.walk < first_point()) {
      memo.set(kDefaultsKey, defaults_->is_complete);
    }
    if (walk().size() > 1) {
      memo.set("grid", walk().digits_of(cursor_.cell));
    }
    if (constant_grid_search_ && !drawn->sample.steady.empty()) {
      for (Entry& entry : drawn->sample.steady) {
        steady.append(std::move(entry));
      }
      memo.set("steady", std::move(steady));
      memo.set("walk", cursor_.walk);
    }
    return Proposal{.config = std::move(drawn->sample.value.as_map()),
                    .varied = std::move(drawn->sample.varied),
                    .memo = memo.empty() ? Value() : Value(std::move(memo))};
  }

  // How many walks of a kind have yet to be finished.
  [[nodiscard]] std::int64_t walks_left(std::int64_t kind) const {
    if (kind < plain()) {
      return kind >= cursor_.walk ? 1 : 0;
    }
    return std::max<std::int64_t>(0, *walk_count_ - std::max(cursor_.walk, plain()));
  }

  [[nodiscard]] std::optional<std::int64_t> count_total() const {
    if (at_end()) {
      return adopted_;
    }
    if (!walk_count_) {
      return std::nullopt;
    }
    std::int64_t total = adopted_ - cursor_.passed;
    for (std::int64_t kind = 0; kind <= plain(); ++kind) {
      const auto admitted = walk_of(kind).admitted();
      std::int64_t trials = 0;
      if (!admitted || __builtin_mul_overflow(walks_left(kind), *admitted, &trials) ||
          __builtin_add_overflow(total, trials, &total)) {
        return std::nullopt;
      }
    }
    for (const auto& [place, count] : credits_) {
      const bool is_behind = place.first == kind_of_walk() && place.second < cursor_.cell;
      total -= std::min(count, walks_left(place.first) - (is_behind ? 1 : 0));
    }
    return total;
  }

  SearchSpec spec_;
  bool constant_grid_search_;
  std::shared_ptr<const Layout> layout_;
  Constraints constraints_;
  std::optional<Defaults> defaults_;
  std::string fingerprint_;
  std::vector<GridWalk> walks_;  // by kind
  std::uint64_t seed_ = 0;
  std::optional<std::int64_t> walk_count_;

  TrialId adopted_ = 0;
  Cursor cursor_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> credits_;  // by kind and cell
  Map steady_;  // the functions' values that constant_grid_search holds during one walk
  std::int64_t steady_walk_ = -1;
  bool has_skipped_ = false;
  mutable std::optional<std::optional<std::int64_t>> total_;  // cached
};

}  // namespace

std::unique_ptr<Source> make_variant_source(SearchSpec spec, bool constant_grid_search) {
  return std::make_unique<VariantSource>(std::move(spec), constant_grid_search);
}

}  // namespace tunewright
