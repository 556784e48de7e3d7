#include "analysis/figure.h"

#include <array>
#include <cfloat>
#include <cmath>

#include "analysis/advice.h"
#include "analysis/leaderboard.h"
#include "base/json.h"
#include "store/journal_fixture.h"

namespace tunewright::testing {
namespace {

using analysis::Figure;
using analysis::TrialFrame;
using ::testing::HasSubstr;

constexpr auto kAllViews = std::to_array<std::string_view>(
    {"history", "curves", "parallel", "slices", "contour", "importance", "pareto", "timeline",
     "lineage", "schedules", "comparison", "compared_slices"});

class FigureTest : public ScratchTest {
 protected:
  void add(const Map& config, const std::vector<Map>& results,
           EndReason reason = EndReason::kReturned) {
    const TrialId number = trials_++;
    facts_.insert(facts_.end(), {created(number, config), started(number)});
    std::int64_t position = 0;
    for (const Map& result : results) {
      facts_.push_back(reported(number, ++position, result));
    }
    if (reason == EndReason::kFailed) {
      facts_.push_back({number, 0, fact::Failed{{.message = "it broke"}}});
    }
    facts_.push_back(ended(number, reason));
    std::get<fact::Moved>(facts_.back().what).state.position = position;
  }

  // Ends the experiment that `add` has made; the next `add` begins another.
  const TrialFrame& frame(const Map& scheduler = {}) {
    frame_.reset();
    experiment_.reset();
    fs::remove_all(directory);
    {
      Store store(directory);
      store.set_definition({{"objectives", List{{Map{{"metric", "loss"}, {"mode", "min"}}}}},
                            {"scheduler", scheduler}});
      store.commit(std::exchange(facts_, {}));
    }
    trials_ = 0;
    return frame_.emplace(experiment_.emplace(directory));
  }

  static std::vector<Figure> every_view(const TrialFrame& frame) {
    std::vector<Figure> figures;
    for (const std::string_view view : kAllViews) {
      figures.push_back(draw(frame, view, {.other = &frame}));
    }
    return figures;
  }

  static std::string part(const Figure& figure, std::string_view trace, std::string_view key) {
    for (const Value& each : figure.data.items) {
      if (const Value* name = each.as_map().find("name");
          name != nullptr && *name == Value(trace)) {
        return to_json(each.as_map()[key]);
      }
    }
    return "no such trace";
  }

 private:
  Facts facts_;
  TrialId trials_ = 0;
  std::optional<Experiment> experiment_;
  std::optional<TrialFrame> frame_;
};

TEST_F(FigureTest, EveryViewOfAnEmptyExperimentSaysSo) {
  for (const Figure& figure : every_view(frame())) {
    EXPECT_EQ(figure.note, "There are no trials yet.") << figure.title;
    EXPECT_TRUE(figure.data.items.empty());
  }
}

TEST_F(FigureTest, OnlyTheTimelineShowsTrialsThatAllFailed) {
  for (int x = 0; x < 15; ++x) {
    add({{"x", x}}, {}, EndReason::kFailed);
  }
  const TrialFrame& failed = frame();
  for (const Figure& figure : every_view(failed)) {
    if (figure.title == "Workers over time") {
      EXPECT_THAT(part(figure, "failed", "hovertext"), HasSubstr("it broke"));
    } else {
      EXPECT_EQ(figure.note, "No trial has a finite value of loss.") << figure.title;
    }
  }
  EXPECT_TRUE(advise(failed).empty());
  EXPECT_EQ(leaderboard(failed, Objective{"loss"}, 3)["rows"].as_list().items.size(), 3);
}

TEST_F(FigureTest, HistoryFollowsTheBestFiniteValue) {
  for (const double loss : {5.0, 7.0, 3.0, double{NAN}, -double{INFINITY}, 4.0}) {
    add({{"x", 1}}, {{{"loss", loss}}});
  }
  const TrialFrame& runs = frame();
  const Figure lowest = draw(runs, "history");
  EXPECT_EQ(part(lowest, "best so far", "x"), "[0.0, 2.0, 5.0]");
  EXPECT_EQ(part(lowest, "best so far", "y"), "[5.0, 3.0, 3.0]");
  EXPECT_EQ(part(lowest, "failed, no value", "customdata"), "[3, 4]");
  EXPECT_EQ(part(draw(runs, "history", {.mode = Mode::kMax}), "best", "customdata"), "[1]");
}

TEST_F(FigureTest, CurvesMarkWhereTheSchedulerStoppedATrial) {
  add({}, {{{"loss", 3}}, {{"loss", 2}}, {{"loss", 1}}}, EndReason::kScheduler);
  add({}, {{{"loss", 6}}, {{"loss", 5}}}, EndReason::kScheduler);
  add({}, {{{"loss", 4}}, {{"loss", 3}}, {{"loss", 2}}}, EndReason::kScheduler);
  const Figure curves = draw(frame({{"max_t", 3}}), "curves");
  EXPECT_EQ(part(curves, "id1", "y"), "[6.0, 5.0]");
  EXPECT_EQ(part(curves, "stopped early", "x"), "[2.0]");
  EXPECT_EQ(part(curves, "completed", "customdata"), "[2]");
}

TEST_F(FigureTest, TheFrontHoldsTheCompletedTrialsThatNoneBeats) {
  add({}, {{{"loss", 1}, {"accuracy", 0.5}}});
  add({}, {{{"loss", 2}, {"accuracy", 0.4}}});
  add({}, {{{"loss", 3}, {"accuracy", 0.9}}});
  add({}, {{{"loss", 0}, {"accuracy", 1.0}}}, EndReason::kFailed);
  const Figure front = draw(frame(), "pareto");
  EXPECT_EQ(part(front, "on the front", "customdata"), "[2, 0]");
  EXPECT_EQ(part(front, "beaten", "customdata"), "[1]");
}

TEST_F(FigureTest, MarkupNeverReachesPlotlyAsTags) {
  for (int x = 0; x < 20; ++x) {
    add({{"<i>x", x}, {"kind", x % 2 == 0 ? "<a href='x'>" : "plain"}},
        {{{"loss", x}, {"<i>m", -x}}, {{"loss", x}, {"<i>m", x % 3}}});
  }
  const TrialFrame& marked = frame();
  for (const std::string_view view : kAllViews) {
    const std::string json =
        to_json(standalone(draw(marked, view, {.metric = "<i>m", .other = &marked})));
    EXPECT_THAT(json, ::testing::Not(HasSubstr("<i>"))) << view;
    // Plotly takes the ticks of parallel coordinates as plain text.
    EXPECT_EQ(json.find("<a href") != std::string::npos, view == "parallel") << view;
  }
}

TEST_F(FigureTest, OddValuesAndParametersAreDrawnOrExplained) {
  const std::vector<std::vector<double>> losses = {{1},
                                                   {2, 2},
                                                   {0, -0.0},
                                                   {DBL_MAX, -DBL_MAX, 0},
                                                   {DBL_TRUE_MIN, 0, 1e-320},
                                                   {1e-300, 1e300, 1e-299},
                                                   {NAN, 1, INFINITY},
                                                   {1, 1 + DBL_EPSILON}};
  const std::vector<Value> oddities = {nullptr, true, NAN, "", "\xff", List{{1, 2}}, 3};
  for (const std::vector<double>& cycle : losses) {
    for (std::size_t trial = 0; trial < (cycle.size() == 1 ? 1 : 28); ++trial) {
      const double value = cycle[trial % cycle.size()];
      Map config{
          {"odd", oddities[trial % oddities.size()]}, {"fixed", 1}, {"same", value}, {"x", trial}};
      if (trial % 3 == 0) {
        config.set("sometimes", trial);
      }
      add(config, {{{"loss", "text"}}, {{"loss", value}, {"size", trial}}, {{"loss", value}}});
    }
    const TrialFrame& odd = frame({{"perturbation_interval", 1}});
    for (const Figure& figure : every_view(odd)) {
      EXPECT_FALSE(figure.note.empty()) << figure.title;
      EXPECT_THAT(figure.note, ::testing::Not(HasSubstr("nan"))) << figure.title;
    }
    EXPECT_NE(part(draw(odd, "history"), "best", "y"), "no such trace");
  }
}

TEST_F(FigureTest, ALargeExperimentIsSampledAndKeepsItsBest) {
  for (int x = 0; x < 2500; ++x) {
    add({{"x", x}}, {{{"loss", std::abs(x - 1777)}}});
  }
  const Figure history = draw(frame(), "history");
  EXPECT_THAT(history.note, HasSubstr("of 2,500 trials"));
  EXPECT_LT(history.data.items[0].as_map()["x"].as_list().items.size(), 1400);
  EXPECT_EQ(part(history, "best", "customdata"), "[1777]");
}

TEST_F(FigureTest, UnknownNamesAreRefused) {
  add({{"x", 1}}, {{{"loss", 1}}});
  const TrialFrame& one = frame();
  EXPECT_THROW(draw(one, "pie"), InvalidArgument);
  EXPECT_THROW(draw(one, "history", {.metric = "los"}), InvalidArgument);
  EXPECT_THROW(draw(one, "history", {.x = "moon"}), InvalidArgument);
  EXPECT_THROW(draw(one, "slices", {.parameters = {"y"}}), InvalidArgument);
  EXPECT_THROW(draw(one, "comparison"), InvalidArgument);
}

}  // namespace
}  // namespace tunewright::testing
