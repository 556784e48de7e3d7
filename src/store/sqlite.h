#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

// SQLite with owned handles, cached statements and page checksums. Failures are StorageError. Not
// thread-safe.
namespace tunewright::sqlite {

class Database;

struct Finalize {
  void operator()(sqlite3_stmt* statement) const;
};
using Statement = std::unique_ptr<sqlite3_stmt, Finalize>;

// Bytes to bind. They must outlive the query. Without data they are NULL.
struct Blob {
  std::string_view bytes;
};

// One use of a statement, which returns to its database's cache afterwards.
class Query {
 public:
  template <typename... Arguments>
  Query(const Database& database, const char* sql, const Arguments&... arguments)
      : Query(database, sql) {
    int index = 0;
    (bind(++index, arguments), ...);
  }
  Query(const Database& database, const char* sql);
  ~Query();
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;

  // Moves to the next row, if there is one.
  bool next();

  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  // Valid until the next row.
  [[nodiscard]] std::string_view blob(int column) const;

 private:
  void bind(int index, std::int64_t number);
  void bind(int index, double number);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

  const Database& database_;
  Statement& slot_;
  Statement statement_;
};

class Database {
 public:
  enum class Access : std::uint8_t {
    kWrite,          // readers coordinate with it through shared memory
    kWriteUnlocked,  // takes no locks and shares no memory
    kRead,           // coordinates with a kWrite connection
    kReadUnlocked,   // sees the log as it was at the start; wrong once a writer changes the file
    kReadImmutable,  // as kReadUnlocked, for a file without a log
  };

  // Neither creates the file nor, when it closes, changes it.
  Database(std::filesystem::path file, Access access);
  // In memory: a copy of `image`, or empty. `name` is the place that errors show.
  Database(std::filesystem::path name, std::string_view image);

  // `sql` must be a literal: its address is the key of the cache.
  template <typename... Arguments>
  [[nodiscard]] Query query(const char* sql, const Arguments&... arguments) const {
    return Query(*this, sql, arguments...);
  }
  template <typename... Arguments>
  void run(const char* sql, const Arguments&... arguments) const {
    query(sql, arguments...).next();
  }
  // Several statements, or a pragma; nothing is cached.
  void execute(const std::string& sql) const;
  // The first column of the first row, or 0.
  [[nodiscard]] std::int64_t integer(const char* sql) const;

  // In bytes, with what is still in the log.
  [[nodiscard]] std::int64_t size() const;
  // The bytes of a file with the same content, in write-ahead mode.
  [[nodiscard]] std::string image() const;
  // Writes a file with the same content, within the current transaction if there is one.
  void copy_to(const std::filesystem::path& target) const;
  // Reads every page in use, and throws DamageError if one is damaged or the b-trees are.
  void verify() const;
  // Whether reads are verified. They never are in memory.
  [[nodiscard]] bool has_page_checksums() const;
  [[nodiscard]] bool is_in_memory() const { return is_in_memory_; }
  // Lets the last connection move the log into the file when it closes.
  void checkpoint_on_close() const;
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  friend class Query;
  friend class Transaction;
  struct Close {
    void operator()(sqlite3* handle) const;
  };

  void open(const std::string& uri, int flags, const char* vfs);
  void check(int code) const;
  void check_pages() const;

  std::filesystem::path file_;
  bool is_in_memory_ = false;
  std::unique_ptr<sqlite3, Close> handle_;
  mutable std::unordered_map<const char*, Statement> statements_;
};

// Rolls back unless committed.
class Transaction {
 public:
  explicit Transaction(const Database& database);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit();

 private:
  const Database& database_;
};

}  // namespace tunewright::sqlite
