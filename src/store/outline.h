#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/filtered_codec.h"
#include "model/record_codec.h"
#include "model/rerun.h"

namespace tunewright {

// What a table of all trials needs of a finished one, from its packed record and last result: of
// its plan the id, the searched parameters and the parts of the memo in model/rerun.h; of its
// placement the slot; of its failure the kind and the message; no checkpoints; and a result without
// the bookkeeping keys, such as `pid`.
// Throws InvalidArgument as `unpack` and `from_map` do.
inline Trial outline_of(std::string_view record, std::string_view result) {
  const KeyFilter of_record = [](std::span<const std::string_view> keys) {
    const std::string_view key = keys.back();
    if (keys.size() == 2) {
      return keys[0] == "plan"      ? key == "id" || key == "varied" || key == "memo"
             : keys[0] == "failure" ? key == "kind" || key == "message"
                                    : keys[0] != "state" || (key != "resume" && key != "offer");
    }
    if (keys.size() == 3 && keys[0] == "plan" && keys[1] == "memo") {
      return key == kRerunKey || key == kDefaultsKey;
    }
    return keys.size() != 3 || keys[0] != "state" || key == "slot";
  };
  const KeyFilter of_result = [](std::span<const std::string_view> keys) {
    static constexpr auto kBookkeeping = std::to_array<std::string_view>(
        {"date", "done", "hostname", "node_ip", "pid", "trial_id", "checkpoint_dir_name"});
    return keys.size() > 1 || std::ranges::find(kBookkeeping, keys[0]) == kBookkeeping.end();
  };
  Trial trial;
  from_map(unpack_filtered(record, of_record).as_map(), trial);
  trial.last_result =
      std::make_shared<const Map>(std::move(unpack_filtered(result, of_result).as_map()));
  return trial;
}

}  // namespace tunewright
