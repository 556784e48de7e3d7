#pragma once

#include <string>

#include "tunewright/value.h"

// The records of a TensorBoard event file. Each function appends to `out`.
namespace tunewright::tensorboard {

// What a file starts with.
void append_header(std::string& out, double unix_time);
// A result's numbers as scalars and its lists of numbers as histograms, under "ray/tune/".
void append_result(std::string& out, const Map& result, double unix_time);
// A finished trial's parameters, by flat key, for the HParams dashboard.
void append_hparams(std::string& out, const Map& parameters, bool succeeded, double unix_time);

}  // namespace tunewright::tensorboard
