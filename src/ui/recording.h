#pragma once

#include <string>
#include <vector>

#include "ui/site.h"

namespace tunewright::ui {

struct RecordedAnswers {
  std::string answers;                // as JSON, which takes a fraction of the values' memory
  std::vector<std::string> problems;  // one for each experiment that cannot be read
};

// The answers that a page without a server can give, as a list of [endpoint, query, answer]. It has
// every trial's row, but the details of only some, and the figures for the likeliest choices.
RecordedAnswers record_answers(Site& site);

}  // namespace tunewright::ui
