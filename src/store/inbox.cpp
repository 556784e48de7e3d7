#include "store/inbox.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "base/checksum.h"
#include "base/codec.h"
#include "model/record_codec.h"
#include "os/files.h"
#include "os/process_identity.h"
#include "store/remote/transfer.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kChecksumDigits = 16;

std::string checksum_text(std::string_view bytes) {
  return fmt::format("{:016x}", checksum_of(bytes));
}

std::string encode_request(const Request& request) {
  std::string bytes;
  pack(bytes, to_map(request));
  return bytes + checksum_text(bytes);
}

Request decode_request(std::string_view bytes) {
  const std::string_view body =
      bytes.substr(0, bytes.size() - std::min(bytes.size(), kChecksumDigits));
  if (bytes.substr(body.size()) != checksum_text(body)) {
    throw InvalidArgument("it is damaged");
  }
  Request request;
  from_map(unpack(body).as_map(), request);
  if (request.action == Request::Action::kSet) {
    check_changes(request.arguments);
  }
  return request;
}

}  // namespace

Inbox::Inbox(const fs::path& experiment, std::uint64_t run_id)
    : folder_(experiment / kInboxFolder), prefix_(fmt::format("{:x}-", run_id)) {}

void Inbox::sign(Request& request) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  request.unix_time = std::chrono::duration<double>(now).count();
  request.id =
      fmt::format("{:020}-{:08x}", std::chrono::nanoseconds(now).count(), std::random_device()());
  request.sender = describe_own_user();
  if (encode_request(request).size() > kMaxRequestFileBytes) {
    throw InvalidArgument(fmt::format("a request may have at most {} bytes", kMaxRequestFileBytes));
  }
}

void Inbox::open() const {
  // With the permissions of the folder around it, whichever user creates it.
  if (std::error_code ignored; fs::create_directory(folder_, ignored)) {
    fs::permissions(folder_, fs::status(folder_.parent_path(), ignored).permissions(), ignored);
  }
}

void Inbox::post(const Request& request) const {
  files::require_writable(folder_.parent_path());
  open();
  const std::string name = prefix_ + request.id;
  const files::Folder folder(folder_);
  // The driver may be another user's, and must be able to read the file from the start.
  const std::string draft = "." + name;
  folder.replace(draft, encode_request(request), files::Sync::kYes, "." + draft);
  std::error_code error;
  fs::permissions(folder_ / draft, fs::perms::group_read | fs::perms::others_read,
                  fs::perm_options::add, error);
  fs::rename(folder_ / draft, folder_ / name, error);
  if (error) {
    files::fail("write", folder_ / name, error.value());
  }
  files::sync_directory(folder_);
}

void Inbox::post_to(ObjectStore& store, const Request& request) const {
  remote::put(store, remote::key_in(kInboxFolder, prefix_ + request.id), encode_request(request));
}

std::vector<Inbox::Letter> Inbox::letters() const {
  std::vector<Letter> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (std::error_code ignored; !name.starts_with(prefix_) || !entry->is_regular_file(ignored)) {
      continue;
    }
    Letter& letter = found.emplace_back();
    try {
      letter.request =
          decode_request(files::read(entry->path(), kMaxRequestFileBytes).value_or(""));
    } catch (const Error& cause) {
      letter.damage = cause.what();
    }
    letter.request.id = name.substr(prefix_.size());
  }
  std::ranges::sort(found, {}, [](const Letter& letter) { return letter.request.id; });
  return found;
}

void Inbox::remove(const std::string& id) const {
  std::error_code ignored;
  fs::remove(folder_ / (prefix_ + id), ignored);
}

}  // namespace tunewright
