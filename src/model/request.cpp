#include "model/request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <vector>

#include "base/text.h"
#include "base/values.h"
#include "tunewright/space.h"

namespace tunewright {
namespace {

// As the command line writes it.
std::string domain_text(const Map& domain) {
  std::vector<std::string> arguments;
  for (const Entry& entry : domain) {
    if (entry.key == "values") {
      for (const Value& option : entry.value.as_list().items) {
        arguments.push_back(to_text(option));
      }
    } else if (entry.key != "$" && entry.key != "fingerprints") {
      arguments.push_back((entry.key == "default" ? "default=" : "") + to_text(entry.value));
    }
  }
  return fmt::format("{}({})", to_text(domain["$"]), fmt::join(arguments, ", "));
}

std::string options_text(const Map& options, std::string_view left_out = {}) {
  std::vector<std::string> parts;
  for_each_flat(options, [&](std::string_view key, const Value& value) {
    if (key != left_out && !(value.is_null() && !left_out.empty())) {
      parts.push_back(fmt::format("{}={}", key, to_text(value)));
    }
  });
  return fmt::to_string(fmt::join(parts, ", "));
}

void check_limit(const Entry& change, std::int64_t least, bool is_whole) {
  const Value& value = change.value;
  const bool is_number =
      value.is_int() || (!is_whole && value.is_float() && std::isfinite(value.as_double()));
  if (!value.is_null() && !(is_number && value.as_double() >= static_cast<double>(least))) {
    throw InvalidArgument(fmt::format("{} must be a {}number of at least {}, not {}", change.key,
                                      is_whole ? "whole " : "", least, to_text(value)));
  }
}

void check_ranges(const Map& ranges) {
  for (const auto& [name, domain, typed_key] : ranges) {
    const Value* kind = domain.is_map() ? domain.as_map().find("$") : nullptr;
    if (kind == nullptr ||
        (!Space::from_description(domain).is_range() && *kind != Value("choice"))) {
      throw InvalidArgument(
          fmt::format("'{}' must become a range or a choice, such as uniform(0, 1)", name));
    }
  }
}

}  // namespace

std::string describe_changes(const Map& changes) {
  std::vector<std::string> parts;
  for (const auto& [key, value, typed_key] : changes) {
    if (key == setting::kRanges) {
      for (const Entry& range : value.as_map()) {
        parts.push_back(fmt::format("{} to {}", range.key, domain_text(range.value.as_map())));
      }
    } else if (key == setting::kStopper) {
      const std::string options = options_text(value.as_map(), "name");
      parts.push_back("the stopper to " + to_text(value.as_map()["name"]) +
                      (options.empty() ? "" : "(" + options + ")"));
    } else {
      const bool is_time = key == setting::kTimeBudget;
      parts.push_back(fmt::format("the {} to {}",
                                  is_time                    ? "time budget"
                                  : key == setting::kSamples ? "samples"
                                                             : "concurrency",
                                  value.is_null() ? "no limit"
                                  : is_time       ? format_duration(value.as_double())
                                                  : to_text(value)));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe(const Request& request) {
  const TrialId trial = request.trial.value_or(0);
  switch (request.action) {
    case Request::Action::kStopRun:
      return "stop the run";
    case Request::Action::kStopTrial:
      return fmt::format("stop trial {}", trial);
    case Request::Action::kPause:
      return fmt::format("pause trial {}", trial);
    case Request::Action::kUnpause:
      return fmt::format("unpause trial {}", trial);
    case Request::Action::kAdd:
      return fmt::format(
          "add {}{}",
          request.arguments.empty() ? "a random config" : options_text(request.arguments),
          request.trial ? fmt::format(" (from trial {})", trial) : "");
    case Request::Action::kSet:
      break;
  }
  return "set " + describe_changes(request.arguments);
}

void check_changes(const Map& changes) {
  if (changes.empty()) {
    throw InvalidArgument(
        "there is nothing to set: give the samples, the time budget, the concurrency, a stopper or "
        "a range");
  }
  for (const Entry& change : changes) {
    if (change.key == setting::kSamples || change.key == setting::kTimeBudget) {
      check_limit(change, 0, change.key == setting::kSamples);
    } else if (change.key == setting::kConcurrency) {
      check_limit(change, 1, true);
    } else if (change.key == setting::kRanges) {
      check_ranges(change.value.as_map());
    } else if (change.key != setting::kStopper) {
      throw InvalidArgument(fmt::format("'{}' cannot be set while a run goes on", change.key));
    } else if (!change.value.as_map()["name"].is_string()) {
      throw InvalidArgument("a stopper's name must be text");
    }
  }
}

}  // namespace tunewright
