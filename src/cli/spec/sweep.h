#pragma once

#include "cli/spec/item.h"

namespace tunewright::cli {

// Whether the document is a W&B sweep file.
bool is_sweep(const Item& document);
// The description of the same experiment. Throws InvalidArgument, saying where, for whatever is not
// carried over.
Item describe_sweep(const Item& sweep);

}  // namespace tunewright::cli
