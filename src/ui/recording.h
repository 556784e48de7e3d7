#pragma once

#include "ui/site.h"

namespace tunewright::ui {

// The answers that a page without a server can give, as a list of [endpoint, query, answer]. It has
// every trial's row, but the details of only some, and the figures for the likeliest choices.
List record_answers(Site& site);

}  // namespace tunewright::ui
