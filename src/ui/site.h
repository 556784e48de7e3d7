#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/trial_frame.h"
#include "ui/catalog.h"

namespace tunewright::ui {

using Query = std::map<std::string, std::string>;

// Answers the page's requests, for the server and for the report. Not thread-safe.
//
//   experiments                                                     see Catalog::listing
//   summary     experiment, [metric]                                see summary_of
//   advice      experiment                                          `advice`, a list of texts, and
//                                                                   for each its `wider` range
//   figure      experiment, view, [metric, x, y, other, progress]   see analysis::draw
//   trials      experiment, [after]                                 see trial_rows
//   ranking     experiment, [metric]                                see ranked_trials
//   trial       experiment, number                                  see trial_details
//   steer       experiment, action, [trial, arguments]              `applied` and `text`
//
// Only `summary` refreshes the experiment, so the answers that follow it agree with it.
class Site {
 public:
  // Throws as Catalog does.
  explicit Site(const std::filesystem::path& root, bool allows_control = false)
      : catalog_(root), allows_control_(allows_control) {}

  // Throws InvalidArgument for a bad endpoint, and StorageError if the store cannot be read; but
  // `summary` describes a damaged experiment.
  Map answer(std::string_view endpoint, const Query& query);
  // Reads the root, if it is an experiment, ahead of the first request.
  void prepare();

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] bool allows_control() const { return allows_control_; }

 private:
  struct Opened {
    Opened(std::string name, const std::filesystem::path& path)
        : id(std::move(name)), experiment(path), frame(experiment) {}

    std::string id;
    Experiment experiment;
    analysis::TrialFrame frame;
  };

  Opened& open(const std::string& id);
  const analysis::TrialFrame& refreshed(const std::string& id);
  Map summary(const Query& query);
  Map figure(const Query& query);
  Map steer(const Query& query) const;

  Catalog catalog_;
  bool allows_control_;
  std::list<Opened> opened_;  // most recently used first
};

}  // namespace tunewright::ui
