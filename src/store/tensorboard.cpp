#include "store/tensorboard.h"

#include <algorithm>
#include <boost/crc.hpp>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "base/json.h"
#include "base/utf8.h"
#include "base/values.h"
#include "model/keys.h"

namespace tunewright::tensorboard {
namespace {

using Writer = protozero::pbf_writer;

// Field numbers, from TensorBoard's event.proto, summary.proto, histogram.proto and
// plugin_data.proto, and protobuf's struct.proto.
namespace event {
enum : std::uint8_t { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };
}
namespace summary {
enum : std::uint8_t { kValue = 1 };
}
namespace summary_value {
enum : std::uint8_t { kTag = 1, kSimpleValue = 2, kHistogram = 5, kMetadata = 9 };
}
namespace metadata {
enum : std::uint8_t { kPluginData = 1 };
}
namespace plugin_data {
enum : std::uint8_t { kName = 1, kContent = 2 };
}
namespace histogram {
enum : std::uint8_t { kMin = 1, kMax, kCount, kSum, kSumOfSquares, kLimits, kBuckets };
}
namespace hparams {
enum : std::uint8_t { kSessionStart = 3, kSessionEnd = 4 };
}
namespace session_start {
enum : std::uint8_t { kParameter = 1 };
}
namespace session_end {
enum : std::uint8_t { kStatus = 1, kEndTime = 2 };
enum : std::uint8_t { kSuccess = 1, kFailure = 2 };
}  // namespace session_end
namespace map_entry {
enum : std::uint8_t { kKey = 1, kValue = 2 };
}
namespace struct_value {
enum : std::uint8_t { kNumber = 2, kString = 3, kBool = 4 };
}

constexpr std::string_view kTagPrefix = "ray/tune/";
constexpr std::size_t kBuckets = 30;

std::uint32_t masked_crc(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> castagnoli;
  castagnoli.process_bytes(bytes.data(), bytes.size());
  const std::uint32_t crc = castagnoli.checksum();
  return ((crc >> 15) | (crc << 17)) + 0xA282EAD8U;
}

template <typename Unsigned>
void put_little_endian(char* place, Unsigned number) {
  for (std::size_t index = 0; index < sizeof number; ++index) {
    place[index] = static_cast<char>(number >> (8 * index));
  }
}

// A record is the length, its checksum, the event, and the event's checksum.
template <typename Fill>
void append_event(std::string& out, double unix_time, const Fill& fill) {
  constexpr std::size_t kLengthSize = 8;
  constexpr std::size_t kCrcSize = 4;
  const std::size_t start = out.size();
  const std::size_t body = start + kLengthSize + kCrcSize;
  out.resize(body);
  {
    Writer writer(out);
    writer.add_double(event::kWallTime, unix_time);
    fill(writer);
  }
  const std::size_t end = out.size();
  out.resize(end + kCrcSize);
  put_little_endian<std::uint64_t>(&out[start], end - body);
  put_little_endian(&out[start + kLengthSize], masked_crc({&out[start], kLengthSize}));
  put_little_endian(&out[end], masked_crc({&out[body], end - body}));
}

// Protobuf refuses a whole event for one byte that is not UTF-8; the JSON writer replaces those.
void add_text(Writer& writer, protozero::pbf_tag_type field, const std::string& text) {
  if (is_utf8(text)) {
    writer.add_string(field, text);
  } else {
    writer.add_string(field, parse_json(to_json(text)).as_string());
  }
}

// Collects the finite numbers of nested lists. False if there is anything but numbers.
bool collect_numbers(const List& list, std::vector<double>& numbers) {
  return std::ranges::all_of(list.items, [&](const Value& item) {
    if (item.is_list()) {
      return collect_numbers(item.as_list(), numbers);
    }
    const std::optional<double> number = item.number();
    if (number && std::isfinite(*number)) {
      numbers.push_back(*number);
    }
    return number.has_value();
  });
}

void add_histogram(Writer& value, const std::vector<double>& numbers) {
  const auto [low, high] = std::ranges::minmax(numbers);
  const double width = (high / kBuckets) - (low / kBuckets);
  std::vector<double> counts(width > 0 ? kBuckets : 1);
  std::vector<double> limits(counts.size(), high);
  for (std::size_t bucket = 0; bucket + 1 < limits.size(); ++bucket) {
    limits[bucket] = std::lerp(low, high, static_cast<double>(bucket + 1) / kBuckets);
  }
  for (const double number : numbers) {
    ++counts[std::ranges::lower_bound(limits, number) - limits.begin()];
  }
  Writer writer(value, summary_value::kHistogram);
  writer.add_double(histogram::kMin, low);
  writer.add_double(histogram::kMax, high);
  writer.add_double(histogram::kCount, static_cast<double>(numbers.size()));
  writer.add_double(histogram::kSum, std::accumulate(numbers.begin(), numbers.end(), 0.0));
  writer.add_double(histogram::kSumOfSquares,
                    std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0.0));
  writer.add_packed_double(histogram::kLimits, limits.begin(), limits.end());
  writer.add_packed_double(histogram::kBuckets, counts.begin(), counts.end());
}

bool is_plotted(std::string_view key) {
  return key != "pid" && key != "timestamp" && key != keys::kTimeTotal && key != keys::kIteration;
}

std::int64_t step_of(const Map& result) {
  constexpr double kLargestStep = 9e18;
  for (const std::string_view key : {keys::kTimestepsTotal, keys::kIteration}) {
    const double step = result.number(key).value_or(0);
    if (step != 0 && std::abs(step) < kLargestStep) {
      return static_cast<std::int64_t>(step);
    }
  }
  return 0;
}

void add_metric(Writer& values, const std::string& tag, const Value& metric) {
  std::vector<double> numbers;
  if (const std::optional<double> number = metric.number(); number && !std::isnan(*number)) {
    Writer value(values, summary::kValue);
    add_text(value, summary_value::kTag, tag);
    value.add_float(summary_value::kSimpleValue, static_cast<float>(*number));
  } else if (metric.is_list() && collect_numbers(metric.as_list(), numbers) && !numbers.empty()) {
    Writer value(values, summary::kValue);
    add_text(value, summary_value::kTag, tag);
    add_histogram(value, numbers);
  }
}

void add_parameter(Writer& session, const Entry& parameter) {
  Writer entry(session, session_start::kParameter);
  add_text(entry, map_entry::kKey, parameter.key);
  Writer value(entry, map_entry::kValue);
  const std::optional<double> number = parameter.value.number();
  if (parameter.value.is_bool()) {
    value.add_bool(struct_value::kBool, parameter.value.as_bool());
  } else if (number && std::isfinite(*number)) {
    value.add_double(struct_value::kNumber, *number);
  } else {
    add_text(value, struct_value::kString, to_text(parameter.value));
  }
}

template <typename Fill>
void add_session_info(Writer& values, const char* tag, protozero::pbf_tag_type field,
                      const Fill& fill) {
  Writer value(values, summary::kValue);
  value.add_string(summary_value::kTag, tag);
  Writer about(value, summary_value::kMetadata);
  Writer plugin(about, metadata::kPluginData);
  plugin.add_string(plugin_data::kName, "hparams");
  Writer content(plugin, plugin_data::kContent);
  Writer session(content, field);
  fill(session);
}

}  // namespace

void append_header(std::string& out, double unix_time) {
  append_event(out, unix_time,
               [](Writer& writer) { writer.add_string(event::kFileVersion, "brain.Event:2"); });
}

void append_result(std::string& out, const Map& result, double unix_time) {
  append_event(out, unix_time, [&](Writer& writer) {
    writer.add_int64(event::kStep, step_of(result));
    Writer values(writer, event::kSummary);
    std::string tag(kTagPrefix);
    for_each_flat(result, [&](std::string_view key, const Value& metric) {
      if (!metric.is_string() && is_plotted(key)) {
        tag.resize(kTagPrefix.size());
        add_metric(values, tag.append(key), metric);
      }
    });
  });
}

void append_hparams(std::string& out, const Map& parameters, bool succeeded, double unix_time) {
  append_event(out, unix_time, [&](Writer& writer) {
    Writer values(writer, event::kSummary);
    add_session_info(values, "_hparams_/session_start_info", hparams::kSessionStart,
                     [&](Writer& session) {
                       for (const Entry& parameter : parameters) {
                         add_parameter(session, parameter);
                       }
                     });
    add_session_info(values, "_hparams_/session_end_info", hparams::kSessionEnd,
                     [&](Writer& session) {
                       session.add_enum(session_end::kStatus,
                                        succeeded ? session_end::kSuccess : session_end::kFailure);
                       session.add_double(session_end::kEndTime, unix_time);
                     });
  });
}

}  // namespace tunewright::tensorboard
