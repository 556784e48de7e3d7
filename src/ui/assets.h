#pragma once

#include <span>
#include <string_view>

namespace tunewright::ui {

// One of the files in page/, or Plotly, as the build has embedded it.
struct Asset {
  std::string_view name;
  std::string_view bytes;
};

inline constexpr std::string_view kPlotlyAsset = "plotly.min.js";

std::span<const Asset> assets();
// Null if there is none.
const Asset* find_asset(std::string_view name);
// Throws Error, which says how to supply it, if the build found no Plotly.
void require_plotly();

}  // namespace tunewright::ui
