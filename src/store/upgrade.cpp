#include "store/upgrade.h"

#include "os/files.h"
#include "store/layout.h"

namespace tunewright {
namespace {

// Bounds the size of the copy's write-ahead log.
constexpr int kRowsPerTransaction = 20'000;

template <typename Insert>
void copy_rows(sqlite::Query&& rows, const sqlite::Database& target, const Insert& insert) {
  for (bool has_more = rows.next(); has_more;) {
    sqlite::Transaction transaction(target);
    for (int count = 0; count < kRowsPerTransaction && has_more; ++count) {
      insert(rows);
      has_more = rows.next();
    }
    transaction.commit();
  }
}

}  // namespace

void write_upgraded_copy(const Journal& older, const std::filesystem::path& target) {
  const files::Folder folder(target.parent_path());
  const std::string name = target.filename();
  folder.remove(layout::log_of(name));
  folder.write(name, empty_store().image());

  const sqlite::Database& source = older.database();
  const sqlite::Database copy(target, sqlite::Database::Access::kWriteUnlocked);
  copy.checkpoint_on_close();
  copy.execute("PRAGMA synchronous = NORMAL");
  copy_rows(source.query("SELECT * FROM meta ORDER BY rowid"), copy,
            [&](const sqlite::Query& row) { MetaRow::from(row).insert_into(copy); });
  copy_rows(source.query("SELECT * FROM journal"), copy,
            [&](const sqlite::Query& row) { FactRow::from(row).insert_into(copy); });
  copy_rows(source.query("SELECT * FROM trials"), copy,
            [&](const sqlite::Query& row) { TrialRow::from(row).insert_into(copy); });
  copy_rows(source.query("SELECT * FROM checkpoints"), copy, [&](const sqlite::Query& row) {
    copy.run("INSERT INTO checkpoints VALUES (?, ?, ?)", row.integer(0), row.integer(1),
             row.integer(2));
  });
  copy.execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace tunewright
