#pragma once

#include <filesystem>

#include "driver/spec.h"
#include "tunewright/study.h"

// What a resume from C++ takes from the stored run. Python keeps its settings as objects, and the
// command as an experiment file.
namespace tunewright {

// The definition's key `search`: what make_source needs besides the space.
Map describe_search_options(const ExperimentSpec& spec);

// Gives each setting that has its default the value in `stored`, a definition.
void fill_from_stored(ExperimentSpec& spec, const Map& stored);
// The same for the limit, the first points and the constraints of the study in `directory`, if any.
StudyOptions with_stored(StudyOptions options, const std::filesystem::path& directory);
// The same for `confirm` and the cost budget, which also apply to a source that a door has built.
StudyOptions with_stored_spending(StudyOptions options, const std::filesystem::path& directory);

}  // namespace tunewright
