#pragma once

#include "model/fact.h"
#include "model/record.h"

// Records as maps with named fields. A field at its default is left out and an unknown one is
// ignored, so a later version can add fields without a migration.
namespace tunewright {

Map to_map(const Resources& resources);
Map to_map(const Counters& counters);
Map to_map(const CheckpointRef& checkpoint);
Map to_map(const Failure& failure);
Map to_map(const Request& request);
Map to_map(const Trial& trial);

// Each throws InvalidArgument if a field has the wrong type or is out of range.
void from_map(const Map& map, Resources& resources);
void from_map(const Map& map, Counters& counters);
void from_map(const Map& map, CheckpointRef& checkpoint);
void from_map(const Map& map, Failure& failure);
void from_map(const Map& map, Request& request);
void from_map(const Map& map, Trial& trial);

// The fields of `fact.what`. Those of fact::Reported leave out the result, which is stored apart
// so that it is neither copied nor nested.
Map body_of(const Fact& fact);
// Decodes those fields, where `kind` is what.index(). The caller sets the trial, the time and any
// result.
Fact fact_from(std::size_t kind, const Map& body);

}  // namespace tunewright
