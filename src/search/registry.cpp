#include "search/registry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "search/algorithms/algorithms.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

struct Maker {
  std::string_view name;
  std::unique_ptr<Searcher> (*make)(OptionReader&);
};

constexpr std::array kMakers{
    Maker{"auto", make_auto},   Maker{"bohb", make_bohb}, Maker{"cmaes", make_cmaes},
    Maker{"cqr", make_cqr},     Maker{"gp", make_gp},     Maker{"nsga2", make_nsga2},
    Maker{"sobol", make_sobol}, Maker{"tpe", make_tpe},
};

}  // namespace

std::vector<std::string_view> searcher_names() {
  std::vector<std::string_view> names(kMakers.size());
  std::ranges::transform(kMakers, names.begin(), &Maker::name);
  return names;
}

std::unique_ptr<Searcher> make_searcher(std::string_view name, const Map& options) {
  const auto* maker = std::ranges::find(kMakers, name, &Maker::name);
  if (maker == kMakers.end()) {
    throw InvalidArgument(fmt::format("there is no searcher '{}': the built-in ones are {}", name,
                                      fmt::join(searcher_names(), ", ")));
  }
  OptionReader reader(std::string(name), options);
  reader.take("name");
  std::unique_ptr<Searcher> searcher = maker->make(reader);
  reader.finish();
  return searcher;
}

}  // namespace tunewright
