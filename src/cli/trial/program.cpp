#include "cli/trial/program.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/json.h"
#include "base/values.h"
#include "cli/trial/wandb_agent.h"

namespace tunewright::cli {
namespace {

constexpr std::array<std::string_view, 3> kOwnNames = {"seed", "trial_id", "trial_dir"};

bool is_on(const Value& value) {
  return !value.is_null() && value.number() != 0.0 && value != Value("");
}

// Calls `visit` with each text in braces, and puts what that gives in its place.
std::string replace_braces(std::string_view text, const auto& visit) {
  std::string replaced;
  for (std::size_t close = 0; (close = text.find('}')) != std::string_view::npos;) {
    const std::size_t open = text.rfind('{', close);
    const std::optional<std::string> value = open == std::string_view::npos
                                                 ? std::nullopt
                                                 : visit(text.substr(open + 1, close - open - 1));
    replaced.append(text.substr(0, value ? open : close + 1)).append(value.value_or(""));
    text.remove_prefix(close + 1);
  }
  return replaced + std::string(text);
}

std::vector<std::string> texts_in(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : list.as_list().items) {
    texts.push_back(item.as_string());
  }
  return texts;
}

}  // namespace

bool mentions_measured(std::string_view text) {
  return text.find(kWallTime) != std::string_view::npos ||
         text.find(kPeakMemory) != std::string_view::npos;
}

Map Program::describe() const {
  Map expressions;
  for (const auto& [metric, pattern] : patterns) {
    expressions.set(metric, pattern);
  }
  return {{"command", List{{command.begin(), command.end()}}},
          {"parameters", List{{parameters.begin(), parameters.end()}}},
          {"patterns", std::move(expressions)},
          {"runs_in_trial_directory", runs_in_trial_directory},
          {"reports_at_exit", reports_at_exit},
          {"wandb_metric", wandb_metric ? Value(*wandb_metric) : Value()}};
}

Program Program::from_description(const Map& description) {
  Program program{texts_in(description["command"]),
                  texts_in(description["parameters"]),
                  {},
                  description["runs_in_trial_directory"].as_bool(),
                  description["reports_at_exit"].as_bool()};
  for (const Entry& entry : description["patterns"].as_map()) {
    program.patterns.emplace_back(entry.key, entry.value.as_string());
  }
  if (const Value& metric = description["wandb_metric"]; metric.is_string()) {
    program.wandb_metric = metric.as_string();
  }
  return program;
}

std::vector<std::string> Program::arguments_for(const Map& config, const Map& own) const {
  const auto is_parameter = [&](std::string_view name) {
    return std::ranges::count(parameters, name) > 0;
  };
  std::vector<std::string> arguments;
  for (const std::string& word : command) {
    if (const auto expanded = wandb_metric
                                  ? expand_wandb_macro(word, config, own["trial_dir"].as_string())
                                  : std::nullopt) {
      arguments.insert(arguments.end(), expanded->begin(), expanded->end());
      continue;
    }
    bool is_absent = false;
    std::string argument =
        replace_braces(word, [&](std::string_view name) -> std::optional<std::string> {
          const Value* value = config.find_flat(name);
          if (value != nullptr || is_parameter(name)) {
            is_absent |= value == nullptr;
            return value != nullptr ? std::optional(to_argument(*value)) : std::nullopt;
          }
          if (const std::size_t mark = name.find('?');
              mark != std::string_view::npos && is_parameter(name.substr(0, mark))) {
            const Value* flag = config.find_flat(name.substr(0, mark));
            is_absent |= flag == nullptr || !is_on(*flag);
            return std::string(name.substr(mark + 1));
          }
          return own.contains(name) ? std::optional(to_argument(own[name])) : std::nullopt;
        });
    if (!is_absent || arguments.empty()) {
      arguments.push_back(std::move(argument));
    }
  }
  return arguments;
}

std::vector<std::pair<std::string, std::string>> Program::likely_typos() const {
  std::vector<std::pair<std::string, std::string>> typos;
  for (const std::string& word : command) {
    replace_braces(word.starts_with("${") ? "" : word,
                   [&](std::string_view name) -> std::optional<std::string> {
                     name = name.substr(0, name.find('?'));
                     if (std::string meant = nearest_spelling(name, parameters);
                         name.size() > 1 && std::ranges::count(kOwnNames, name) == 0 &&
                         !meant.empty() && std::ranges::count(parameters, name) == 0) {
                       typos.emplace_back(name, std::move(meant));
                     }
                     return std::nullopt;
                   });
  }
  return typos;
}

std::string to_argument(const Value& value) {
  return value.is_string() ? value.as_string() : to_json(value);
}

}  // namespace tunewright::cli
