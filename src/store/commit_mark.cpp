#include "store/commit_mark.h"

#include <cstring>
#include <string_view>
#include <utility>

#include "base/checksum.h"
#include "os/files.h"
#include "os/process.h"
#include "os/process_identity.h"
#include "store/layout.h"

namespace tunewright {
namespace {

// Linux writes dirty pages back within about 35 s.
constexpr std::chrono::minutes kWritebackBound{2};

template <typename Plain>
std::string_view bytes_of(const Plain& plain) {
  return {reinterpret_cast<const char*>(&plain), sizeof plain};
}

// The file's content.
struct MarkRecord {
  CommitMark mark;
  std::uint64_t checksum = checksum_of(bytes_of(mark));
};
static_assert(sizeof(MarkRecord) == 64);

// The file is synced once, so that a power cut leaves some mark of this boot.
std::filesystem::path create_mark_file(const std::filesystem::path& experiment,
                                       const CommitMark& mark) {
  const files::Folder folder(layout::private_folder(experiment));
  folder.replace(layout::kCommitMarkName, bytes_of(MarkRecord{mark}), files::Sync::kYes);
  return folder.path() / layout::kCommitMarkName;
}

}  // namespace

std::optional<CommitMark> CommitMark::read(const std::filesystem::path& experiment) {
  const auto bytes =
      files::read(layout::private_folder(experiment) / layout::kCommitMarkName, sizeof(MarkRecord));
  MarkRecord record;
  if (!bytes || bytes->size() != sizeof record) {
    return std::nullopt;
  }
  std::memcpy(&record, bytes->data(), sizeof record);
  return record.checksum == MarkRecord{record.mark}.checksum ? std::optional(record.mark)
                                                             : std::nullopt;
}

bool CommitMark::is_of(const Origin& origin) const {
  return run == origin.run && unix_time == origin.unix_time;
}

bool CommitMark::is_from_this_boot() const { return boot == checksum_of(boot_id()); }

bool CommitMark::has_living_writer() const {
  const std::string signature = process_signature(process);
  return !signature.empty() && process_checksum == checksum_of(signature);
}

CommitMarkWriter::CommitMarkWriter(const std::filesystem::path& experiment, const Origin& origin,
                                   Sequence committed, bool is_local)
    : mark_{origin.run,
            origin.unix_time,
            checksum_of(boot_id()),
            own_process_id(),
            checksum_of(own_process_signature()),
            committed},
      file_(create_mark_file(experiment, mark_), sizeof(MarkRecord), is_local),
      candidate_(committed) {}

CommitMarkWriter::~CommitMarkWriter() {
  // A forked child has a stale copy of the mark.
  if (mark_.process == own_process_id()) {
    mark_.process = 0;
    file_.write(bytes_of(MarkRecord{mark_}));
  }
}

void CommitMarkWriter::advance(Sequence committed) {
  mark_.committed = committed;
  if (const Clock::time_point now = Clock::now(); now - candidate_time_ >= kWritebackBound) {
    mark_.on_disk = std::exchange(candidate_, committed);
    candidate_time_ = now;
  }
  file_.write(bytes_of(MarkRecord{mark_}));
}

}  // namespace tunewright
