#include "store/sqlite.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "store/damage.h"
#include "store/page_checksums.h"

namespace tunewright::sqlite {
namespace {

// Waits are short: they happen only while another connection recovers or removes the log.
constexpr int kBusyTimeoutMs = 10'000;

// Two bytes of the file header select the rollback journal (1) or the write-ahead log (2).
constexpr std::size_t kJournalModeOffset = 18;
constexpr std::size_t kHeaderSize = 100;

void set_journal_mode(char* image, std::size_t size, char mode) {
  if (size >= kHeaderSize) {
    std::fill_n(image + kJournalModeOffset, 2, mode);
  }
}

std::string uri_of(const std::filesystem::path& file) {
  std::string uri = "file://";
  for (const char letter : std::filesystem::absolute(file).string()) {
    if (letter == '%' || letter == '?' || letter == '#') {
      uri += fmt::format("%{:02X}", static_cast<int>(letter));
    } else {
      uri += letter;
    }
  }
  return uri;
}

std::string describe(int code, int error_number, const std::string& file,
                     const std::string& message) {
  const auto cause = [](int number) { return std::generic_category().message(number); };
  switch (code & 0xFF) {
    case SQLITE_FULL:
      return fmt::format("cannot write {}: {}", file, cause(ENOSPC));
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      if (error_number != 0) {
        return fmt::format("cannot use {}: {} ({})", file, cause(error_number), message);
      }
      [[fallthrough]];
    default:
      return fmt::format("cannot use {}: {}", file, message);
  }
}

}  // namespace

void Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Query::Query(const Database& database, const char* sql)
    : database_(database), slot_(database.statements_[sql]), statement_(std::move(slot_)) {
  if (!statement_) {
    sqlite3_stmt* statement = nullptr;
    database.check(sqlite3_prepare_v3(database.handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT,
                                      &statement, nullptr));
    statement_.reset(statement);
  }
}

Query::~Query() {
  sqlite3_reset(statement_.get());
  slot_ = std::move(statement_);
}

bool Query::next() {
  errno = 0;
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) {
    database_.check(code);
  }
  return code == SQLITE_ROW;
}

std::int64_t Query::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

double Query::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string_view Query::blob(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Query::bind(int index, std::int64_t number) {
  database_.check(sqlite3_bind_int64(statement_.get(), index, number));
}

void Query::bind(int index, double number) {
  database_.check(sqlite3_bind_double(statement_.get(), index, number));
}

void Query::bind(int index, std::string_view text) {
  database_.check(sqlite3_bind_text64(statement_.get(), index, text.data(), text.size(),
                                      SQLITE_STATIC, SQLITE_UTF8));
}

void Query::bind(int index, Blob blob) {
  database_.check(sqlite3_bind_blob64(statement_.get(), index, blob.bytes.data(), blob.bytes.size(),
                                      SQLITE_STATIC));
}

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

Database::Database(std::filesystem::path file, Access access) : file_(std::move(file)) {
  const bool writes = access == Access::kWrite || access == Access::kWriteUnlocked;
  const bool unlocked = access == Access::kWriteUnlocked || access == Access::kReadUnlocked;
  open(uri_of(file_) + (access == Access::kReadImmutable ? "?immutable=1" : ""),
       SQLITE_OPEN_URI | (writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY),
       checksum_vfs(!unlocked));
  if (unlocked) {
    // In this mode SQLite keeps the log's index on the heap.
    execute("PRAGMA locking_mode = EXCLUSIVE");
  }
}

Database::Database(std::filesystem::path name, std::string_view image)
    : file_(std::move(name)), is_in_memory_(true) {
  open(":memory:", SQLITE_OPEN_READWRITE, nullptr);
  if (image.empty()) {
    execute(fmt::format("PRAGMA page_size = {}", kPageSize));
    int reserved = kPageChecksumSize;
    check(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved));
    return;
  }
  auto* copy = static_cast<char*>(sqlite3_malloc64(image.size()));
  if (copy == nullptr) {
    throw std::bad_alloc();
  }
  std::ranges::copy(image, copy);
  set_journal_mode(copy, image.size(), 1);
  const auto size = static_cast<sqlite3_int64>(image.size());
  check(sqlite3_deserialize(handle_.get(), "main", reinterpret_cast<unsigned char*>(copy), size,
                            size, SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY));
}

void Database::open(const std::string& uri, int flags, const char* vfs) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(uri.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, vfs);
  handle_.reset(handle);
  check(code);
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  execute("PRAGMA temp_store = MEMORY");
}

void Database::execute(const std::string& sql) const {
  errno = 0;
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::integer(const char* sql) const {
  Query row = query(sql);
  return row.next() ? row.integer(0) : 0;
}

std::int64_t Database::size() const {
  return integer("PRAGMA page_count") * integer("PRAGMA page_size");
}

std::string Database::image() const {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      sqlite3_serialize(handle_.get(), "main", &size, 0), sqlite3_free);
  // SQLite gives zeros for a page that it cannot read, and no error.
  check_pages();
  if (!bytes) {
    throw StorageError(fmt::format("cannot copy {} into memory", file_.native()));
  }
  std::string image(reinterpret_cast<const char*>(bytes.get()), static_cast<std::size_t>(size));
  set_journal_mode(image.data(), image.size(), 2);
  write_page_checksums(image);
  return image;
}

void Database::copy_to(const std::filesystem::path& target) const {
  sqlite3* opened = nullptr;
  const std::string uri = uri_of(target) + (has_page_checksums() ? "?checksums=1" : "");
  int code = sqlite3_open_v2(uri.c_str(), &opened,
                             SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                             checksum_vfs(true));
  const std::unique_ptr<sqlite3, Close> copy(opened);
  if (code == SQLITE_OK) {
    code = sqlite3_exec(opened, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", nullptr,
                        nullptr, nullptr);
  }
  if (code == SQLITE_OK) {
    sqlite3_backup* backup = sqlite3_backup_init(opened, "main", handle_.get(), "main");
    code = backup == nullptr ? sqlite3_errcode(opened) : sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
  }
  check_pages();
  if (code != SQLITE_DONE) {
    throw StorageError(fmt::format("cannot copy {} to {}: {}", file_.native(), target.native(),
                                   sqlite3_errstr(code)));
  }
}

void Database::verify() const {
  Query row = query("PRAGMA quick_check(1)");
  const std::string_view verdict = row.next() ? row.blob(0) : "";
  check_pages();
  if (verdict != "ok") {
    throw DamageError(file_,
                      fmt::format("is damaged: {}", verdict.substr(verdict.rfind('\n') + 1)));
  }
}

bool Database::has_page_checksums() const { return sqlite::has_page_checksums(handle_.get()); }

void Database::checkpoint_on_close() const {
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

void Database::check(int code) const {
  if (code == SQLITE_OK) {
    return;
  }
  // SQLite does not keep the cause of a failed commit; errno still has it then.
  const int latest = errno;
  const int kept = sqlite3_system_errno(handle_.get());
  const std::string message = sqlite3_errmsg(handle_.get());
  check_pages();
  if ((code & 0xFF) == SQLITE_NOTADB) {
    throw DamageError(file_, "is damaged, or is not a Tunewright store: " + message);
  }
  if ((code & 0xFF) == SQLITE_CORRUPT) {
    throw DamageError(file_, "is truncated or damaged: " + message);
  }
  throw StorageError(describe(code, kept != 0 ? kept : latest, file_.native(), message));
}

void Database::check_pages() const {
  if (const std::int64_t page = take_damaged_page(handle_.get()); page != 0) {
    throw DamageError(file_,
                      fmt::format("is truncated or damaged: page {} fails its checksum", page));
  }
}

Transaction::Transaction(const Database& database) : database_(database) { database.run("BEGIN"); }

Transaction::~Transaction() {
  if (sqlite3_get_autocommit(database_.handle_.get()) == 0) {
    sqlite3_exec(database_.handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() { database_.run("COMMIT"); }

}  // namespace tunewright::sqlite
