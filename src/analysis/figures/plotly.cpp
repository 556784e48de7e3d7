#include "analysis/figures/plotly.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/text.h"
#include "base/values.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kLongestTick = 18;
constexpr int kMargins = 90;  // above and below the plots

void put_at(Map& map, std::string_view path, const Value& value) {
  const std::string_view key = path.substr(0, path.find('.'));
  if (key.size() == path.size() && !value.is_map()) {
    map.set(key, value);
    return;
  }
  if (!map.contains(key)) {
    map.set(key, Map());
  }
  Map& inner = map.find(key)->as_map();
  key.size() == path.size() ? deep_merge(inner, value.as_map())
                            : put_at(inner, path.substr(key.size() + 1), value);
}

std::vector<double> linear_ticks(double low, double high) {
  constexpr double kMaxSteps = 6;
  const double rough = (high / kMaxSteps) - (low / kMaxSteps);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  std::vector<double> ticks;
  for (int index = 0; index <= kMaxSteps; ++index) {
    const double tick = (std::ceil((low / step) - 1e-9) + index) * step;
    if (tick <= high + (step * 1e-9)) {
      ticks.push_back(tick + 0.0);
    }
  }
  return ticks;
}

std::vector<double> log_ticks(double low, double high) {
  const double decades = std::log10(high) - std::log10(low);
  if (decades < 0.9) {
    return linear_ticks(low, high);
  }
  const std::vector<double> factors = decades < 1.8   ? std::vector<double>{1, 2, 5}
                                      : decades < 2.8 ? std::vector<double>{1, 3}
                                                      : std::vector<double>{1};
  const int stride = static_cast<int>(decades / 6) + 1;
  std::vector<double> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(low))); power <= std::log10(high) + 1e-9;
       power += stride) {
    for (const double factor : factors) {
      const double tick = factor * std::pow(10, power);
      if (tick >= low * (1 - 1e-9) && tick <= high * (1 + 1e-9)) {
        ticks.push_back(tick);
      }
    }
  }
  return ticks;
}

std::string suffix_of(std::size_t panel) { return panel == 0 ? "" : std::to_string(panel + 1); }

}  // namespace

void put(Map& map, std::initializer_list<Entry> attributes) {
  for (const Entry& attribute : attributes) {
    put_at(map, attribute.key, attribute.value);
  }
}

Map attributes(std::initializer_list<Entry> entries) {
  Map map;
  put(map, entries);
  return map;
}

std::string escaped(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    switch (letter) {
      case '&':
        out += "&amp;";
        break;
      case '<':
        out += "&lt;";
        break;
      case '>':
        out += "&gt;";
        break;
      default:
        out += letter;
    }
  }
  return out;
}

Map base_layout(int height) {
  return attributes({{"height", height},
                     {"margin", Map{{"l", 60}, {"r", 16}, {"t", 36}, {"b", 48}}},
                     {"hovermode", "closest"},
                     {"hoverlabel.align", "left"},
                     {"legend", Map{{"orientation", "h"},
                                    {"x", 0},
                                    {"y", 1.01},
                                    {"yanchor", "bottom"},
                                    {"traceorder", "normal"},
                                    {"itemsizing", "constant"}}}});
}

Ticks ticks_of(const Axis& axis) {
  Ticks ticks{!axis.levels.empty() ? axis.levels
              : axis.is_log        ? log_ticks(axis.low, axis.high)
                                   : linear_ticks(axis.low, axis.high)};
  for (const double value : ticks.values) {
    ticks.texts.push_back(!axis.levels.empty() ? axis.text_of(value) : brief(value));
  }
  ticks.texts = shortened_apart(std::move(ticks.texts), kLongestTick);
  return ticks;
}

Map parameter_axis(const Axis& axis) {
  Map map = metric_axis(axis.name, axis.is_log);
  if (axis.is_log || !axis.levels.empty()) {
    Ticks ticks = ticks_of(axis);
    std::ranges::transform(ticks.texts, ticks.texts.begin(), escaped);
    put(map, {{"tickvals", list_of(ticks.values)}, {"ticktext", list_of(ticks.texts)}});
  }
  return map;
}

Map metric_axis(std::string_view title, bool is_log) {
  return attributes({{"title.text", escaped(title)},
                     {"title.standoff", 8},
                     {"type", is_log ? "log" : "linear"},
                     {"tickformat", "~g"},
                     {"nticks", 7},
                     {"zeroline", false},
                     {"automargin", true}});
}

Panels::Panels(std::size_t count, std::size_t most_columns, std::optional<int> row_height)
    : columns_(count == 4 && most_columns == 3 ? 2 : std::min(count, most_columns)),
      rows_((count + columns_ - 1) / columns_),
      row_height_(row_height.value_or(rows_ == 1 ? 360 : 280)) {}

int Panels::height() const { return static_cast<int>(rows_) * row_height_; }

Map Panels::layout() const { return base_layout(height() + kMargins / 2); }

std::string Panels::add_axes(Map& layout, std::size_t panel, Map x_axis, Map y_axis) const {
  const auto domain = [](std::size_t place, std::size_t count, double gap) {
    const double step = (1 + gap) / static_cast<double>(count);
    const double start = static_cast<double>(place) * step;
    return List{{start, std::min(1.0, start + step - gap)}};
  };
  const bool shares_y = y_axis.contains("matches");
  const std::string suffix = suffix_of(panel);
  put(x_axis, {{"anchor", "y" + suffix},
               {"domain", domain(panel % columns_, columns_, shares_y ? 0.03 : 0.11)}});
  put(y_axis, {{"anchor", "x" + suffix},
               {"domain", domain(rows_ - 1 - (panel / columns_), rows_,
                                 kMargins * 0.8 / static_cast<double>(height()))}});
  if (shares_y && panel == 0) {
    y_axis.erase("matches");
  } else if (shares_y && !starts_row(panel)) {
    put(y_axis, {{"showticklabels", false}, {"title.text", ""}});
  }
  layout.set("xaxis" + suffix, std::move(x_axis));
  layout.set("yaxis" + suffix, std::move(y_axis));
  return "yaxis" + suffix;
}

Map Panels::in(std::size_t panel, Map trace) {
  put(trace, {{"xaxis", "x" + suffix_of(panel)}, {"yaxis", "y" + suffix_of(panel)}});
  if (panel > 0) {
    trace.set("showlegend", false);
  }
  return trace;
}

TimeUnit::TimeUnit(double longest_s) {
  if (longest_s > 3 * 3600) {
    seconds = 3600;
    name = "hours";
  } else if (longest_s > 5 * 60) {
    seconds = 60;
    name = "minutes";
  }
}

std::vector<std::size_t> spaced(std::size_t size, std::size_t count) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index + 1 < size; index += (size + count - 1) / count) {
    indices.push_back(index);
  }
  if (size > 0) {
    indices.push_back(size - 1);
  }
  return indices;
}

}  // namespace tunewright::analysis
