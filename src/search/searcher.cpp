#include "tunewright/searcher.h"

namespace tunewright {

Map Searcher::describe() const { return {{"name", "custom"}}; }

}  // namespace tunewright
