#include "ui/assets.h"

#include <algorithm>

#include "tunewright/error.h"

// cmake/Dashboard.cmake generates assets().
namespace tunewright::ui {

const Asset* find_asset(std::string_view name) {
  const auto found = std::ranges::find(assets(), name, &Asset::name);
  return found == assets().end() ? nullptr : &*found;
}

void require_plotly() {
  if (find_asset(kPlotlyAsset) == nullptr) {
    throw Error(
        "this program was built without Plotly, which draws the charts. Run 'pip install plotly', "
        "or give CMake -DTUNEWRIGHT_PLOTLY_JS=<path of plotly.min.js>; then configure and build "
        "again");
  }
}

}  // namespace tunewright::ui
