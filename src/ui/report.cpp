#include "ui/report.h"

#include <fmt/format.h>

#include <cctype>

#include "base/json.h"
#include "tunewright/error.h"
#include "ui/access.h"
#include "ui/assets.h"
#include "ui/recording.h"

namespace tunewright::ui {
namespace {

// In index.html, these enclose the elements that load files from the server.
constexpr std::string_view kFilesBegin = "<!-- files -->";
constexpr std::string_view kFilesEnd = "<!-- /files -->";

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string out;
  for (std::size_t at = text.find(old_part); at != std::string_view::npos;
       at = text.find(old_part)) {
    out.append(text.substr(0, at)).append(new_part);
    text.remove_prefix(at + old_part.size());
  }
  return out.append(text);
}

// Every '<' is escaped, so that no text in the JSON can close its script element.
std::string embedded(std::string_view json) { return replaced(json, "<", "\\u003c"); }

std::string script_url(std::string_view source) {
  std::string url = "data:text/javascript;charset=utf-8,";
  for (const unsigned char byte : source) {
    if (std::isalnum(byte) != 0) {
      url += static_cast<char>(byte);
    } else {
      url += fmt::format("%{:02X}", byte);
    }
  }
  return url;
}

// Relative imports do not work from a data: URL, so the modules import each other by bare names.
Map import_map() {
  Map imports;
  for (const Asset& asset : assets()) {
    if (asset.name.ends_with(".js") && asset.name != kPlotlyAsset) {
      imports.set(asset.name, script_url(replaced(asset.bytes, "from \"./", "from \"")));
    }
  }
  return {{"imports", std::move(imports)}};
}

std::string style_sheets() {
  std::string sheets;
  for (const Asset& asset : assets()) {
    sheets += asset.name.ends_with(".css") ? asset.bytes : "";
  }
  return sheets;
}

}  // namespace

Report render_report(const std::filesystem::path& root) {
  require_plotly();
  Site site(root);
  const std::size_t count = site.catalog().ids().size();
  RecordedAnswers recorded = record_answers(site);
  if (recorded.problems.size() >= count) {
    throw StorageError(recorded.problems.empty()
                           ? fmt::format("{} holds no Tunewright experiment", root.native())
                           : recorded.problems.front());
  }
  const std::string_view page = find_asset("index.html")->bytes;
  std::string html = fmt::format(
      R"({before}<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )"
      R"(script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data: blob:; )"
      R"(style-src-attr 'unsafe-inline'; )"
      R"(base-uri 'none'; form-action 'none'">
<style nonce="{nonce}" id="plotly.js-style-global">{style}</style>
<script nonce="{nonce}" type="importmap">{imports}</script>
<script type="application/json" id="answers">{answers}</script>
<script nonce="{nonce}">{plotly}</script>
<script nonce="{nonce}" type="module">import "main.js";</script>{after})",
      fmt::arg("before", page.substr(0, page.find(kFilesBegin))), fmt::arg("nonce", random_token()),
      fmt::arg("style", style_sheets()), fmt::arg("imports", embedded(to_json(import_map()))),
      fmt::arg("answers", embedded(recorded.answers)),
      fmt::arg("plotly", replaced(find_asset(kPlotlyAsset)->bytes, "</script", "<\\/script")),
      fmt::arg("after", page.substr(page.find(kFilesEnd) + kFilesEnd.size())));
  return {std::move(html), std::move(recorded.problems)};
}

}  // namespace tunewright::ui
