#include "ui/site.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "analysis/advice.h"
#include "analysis/figure.h"
#include "tunewright/error.h"
#include "ui/summary.h"
#include "ui/trials.h"

namespace tunewright::ui {
namespace {

constexpr std::size_t kMaxOpened = 4;

std::optional<std::string> field(const Query& query, const std::string& name) {
  const auto found = query.find(name);
  return found == query.end() ? std::nullopt : std::optional(found->second);
}

const std::string& required(const Query& query, const char* name) {
  if (!query.contains(name)) {
    throw InvalidArgument(fmt::format("the request lacks '{}'", name));
  }
  return query.at(name);
}

std::int64_t whole_number(std::string_view digits) {
  std::int64_t number = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || stop != digits.end()) {
    throw InvalidArgument(fmt::format("'{}' is not a whole number", digits));
  }
  return number;
}

Map advice_for(const analysis::TrialFrame& frame) {
  List texts;
  for (analysis::Advice& advice : advise(frame)) {
    texts.items.emplace_back(std::move(advice.text));
  }
  return {{"advice", std::move(texts)}};
}

}  // namespace

Map Site::answer(std::string_view endpoint, const Query& query) {
  const auto frame = [&]() -> const analysis::TrialFrame& {
    return open(required(query, "experiment")).frame;
  };
  if (endpoint == "experiments") {
    return catalog_.listing();
  }
  if (endpoint == "summary") {
    return summary(query);
  }
  if (endpoint == "advice") {
    return advice_for(frame());
  }
  if (endpoint == "figure") {
    return figure(query);
  }
  if (endpoint == "trials") {
    return trial_rows(frame(), whole_number(field(query, "after").value_or("0")));
  }
  if (endpoint == "ranking") {
    return ranked_trials(frame(), field(query, "metric"));
  }
  if (endpoint == "trial") {
    return trial_details(frame(), whole_number(required(query, "number")));
  }
  throw InvalidArgument(fmt::format("there is no such endpoint as '{}'", endpoint));
}

void Site::prepare() {
  try {
    open(".");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first request reports it
  }
}

Site::Opened& Site::open(const std::string& id) {
  if (const auto found = std::ranges::find(opened_, id, &Opened::id); found != opened_.end()) {
    opened_.splice(opened_.begin(), opened_, found);
    return opened_.front();
  }
  opened_.emplace_front(id, catalog_.locate(id));
  if (opened_.size() > kMaxOpened) {
    opened_.pop_back();
  }
  return opened_.front();
}

const analysis::TrialFrame& Site::refreshed(const std::string& id) {
  // A state file stands for one run, and a directory for its latest.
  const bool follows = std::filesystem::is_directory(catalog_.locate(id));
  opened_.remove_if(
      [&](const Opened& each) { return each.id == id && follows && !each.experiment.is_latest(); });
  Opened& opened = open(id);
  if (opened.experiment.refresh()) {
    opened.frame.update();
  }
  return opened.frame;
}

Map Site::summary(const Query& query) {
  const std::string& id = required(query, "experiment");
  const std::filesystem::path path = catalog_.locate(id);
  try {
    return summary_of(refreshed(id), field(query, "metric"));
  } catch (const Error& error) {
    opened_.remove_if([&](const Opened& each) { return each.id == id; });
    return damaged_summary(path.filename().native(), error.what());
  }
}

Map Site::figure(const Query& query) {
  analysis::FigureRequest request{.metric = field(query, "metric"),
                                  .x = field(query, "x"),
                                  .y = field(query, "y"),
                                  .progress = field(query, "progress")};
  if (const std::optional<std::string> other = field(query, "other")) {
    request.other = &refreshed(*other);
  }
  return to_map(draw(open(required(query, "experiment")).frame, required(query, "view"), request));
}

}  // namespace tunewright::ui
