#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <thread>

#include "store/journal_fixture.h"
#include "store/journal_reader.h"
#include "store/lock.h"
#include "store/recorder.h"
#include "store/sqlite.h"

namespace tunewright::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class StorageErrorTest : public ScratchTest {
 protected:
  void make_store() {
    Store store(directory);
    for (TrialId trial = 0; trial < 50; ++trial) {
      store.commit(whole_trial(trial, {1, 2, 3}));
    }
  }

  // Every way in is refused with the place and the cause, and the file stays as it is.
  void expect_refusal(const std::string& cause) {
    const std::string before = content_of(file);
    const auto names_both = AllOf(HasSubstr(file.native()), HasSubstr(cause));
    EXPECT_THAT(storage_error_of([&] { const Store store(directory); }), names_both);
    EXPECT_THAT(storage_error_of([&] { Store::archive(directory); }), names_both);
    EXPECT_THAT(storage_error_of([&] { const JournalReader reader(file); }), names_both);
    EXPECT_TRUE(content_of(file) == before);
    EXPECT_FALSE(fs::exists(file.native() + "-wal"));
  }

  void run_sql(const std::string& sql) {
    const sqlite::Database database(file, sqlite::Database::Access::kWrite);
    database.checkpoint_on_close();
    database.execute(sql);
  }

  [[nodiscard]] std::string error_of_second_writer() const {
    return storage_error_of([&] { const Store second(directory); });
  }
};

void limit_file_size(rlim_t bytes) {
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = std::min(bytes, limit.rlim_max);
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &limit), 0);
}

// From now on this process sees a file system without locks.
void make_locks_fail() {
  const auto refuse = [](std::uint32_t command, std::uint8_t distance) -> sock_filter {
    return BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, command, distance, 0);
  };
  auto program = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 5),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
      refuse(F_SETLK, 4),
      refuse(F_GETLK, 3),
      refuse(F_OFD_SETLK, 2),
      refuse(F_OFD_GETLK, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK),
  });
  const sock_fprog filter{program.size(), program.data()};
  ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

TEST_F(StorageErrorTest, ATruncatedStoreIsRefused) {
  make_store();
  const std::uintmax_t size = fs::file_size(file);
  for (const std::uintmax_t cut : {size - 100, size / 8192 * 4096, std::uintmax_t{0}}) {
    fs::resize_file(file, cut);
    expect_refusal("truncated");
  }
}

TEST_F(StorageErrorTest, AForeignFileIsRefused) {
  write_file(file, std::string(5000, 'x'));
  expect_refusal("not a Tunewright store");
  write_file(file, "");
  run_sql("CREATE TABLE notes (text)");
  expect_refusal("not a Tunewright store");
}

TEST_F(StorageErrorTest, ANewerFormatIsRefused) {
  make_store();
  run_sql("PRAGMA user_version = 3");
  expect_refusal("format version 3");
}

TEST_F(StorageErrorTest, ADamagedRecordIsNamedAsSuch) {
  make_store();
  run_sql("UPDATE trials SET record = x'c1'");
  EXPECT_THAT(storage_error_of([&] { std::ignore = Store(directory).trial(3); }),
              AllOf(HasSubstr(file.native()), HasSubstr("damaged")));
}

TEST_F(StorageErrorTest, AReadOnlyFolderIsReadButNotWritten) {
  make_store();
  run_until_killed([&] {
    Store store(root / "killed");
    store.commit(whole_trial(0, {1}));
    die();
  });
  const auto set_all = [&](fs::perms file_mode, fs::perms folder_mode) {
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      fs::permissions(entry, entry.is_directory() ? folder_mode : file_mode);
    }
    fs::permissions(root, folder_mode);
  };
  set_all(fs::perms{0444}, fs::perms{0555});
  const int status = wait_for(start_child([&] {
    constexpr uid_t kNobody = 65534;
    ASSERT_TRUE(::geteuid() != 0 || ::setuid(kNobody) == 0);
    for (const fs::path& place : {directory, root / "new"}) {
      EXPECT_THAT(storage_error_of([&] { const Store store(place); }),
                  AllOf(HasSubstr(place.native()), HasSubstr("Permission denied")));
    }
    JournalReader(file).read([](const Journal& found) { EXPECT_EQ(found.last_sequence(), 300); });
    JournalReader(root / "killed/.tunewright/store.db").read([](const Journal& found) {
      EXPECT_EQ(found.last_sequence(), 4);
    });
  }));
  set_all(fs::perms{0644}, fs::perms{0755});
  EXPECT_EQ(status, 0);
}

TEST_F(StorageErrorTest, P19_AFullDiskFailsTheCommitAndLosesNothing) {
  for (const bool has_logs : {false, true}) {
    const fs::path place = root / (has_logs ? "logs" : "bare");
    const int status = wait_for(start_child([&] {
      Store store(place);
      const auto storage = local_checkpoint_storage(place);
      Recorder recorder(store, *storage, {has_logs, has_logs, has_logs});
      recorder.record(Facts{created(0), started(0)});
      limit_file_size(300'000);
      std::int64_t acknowledged = 0;
      const auto report = [&] {
        // Escapes make the line far longer than the record, so a log file fills up first.
        recorder.record(Facts{reported(0, acknowledged + 1, {{"text", std::string(9000, '\1')}})});
        ++acknowledged;
      };
      const std::string error = storage_error_of([&] {
        while (acknowledged < 1000) {
          report();
        }
      });
      EXPECT_THAT(error, AllOf(HasSubstr(place / (has_logs ? "t0/result.json" : ".tunewright")),
                               HasSubstr("File too large")));
      limit_file_size(RLIM_INFINITY);
      EXPECT_EQ(store.trial(0).state.position, acknowledged);
      report();
      recorder.flush();
      EXPECT_EQ(count_facts(store), acknowledged + 2);
      EXPECT_EQ(std::ranges::count(content_of(place / "t0/result.json"), '\n'),
                has_logs ? acknowledged : 0);
    }));
    EXPECT_EQ(status, 0);
  }
}

TEST_F(StorageErrorTest, P14_ASecondWriterIsToldWhoTheFirstIs) {
  const auto names_owner =
      AllOf(HasSubstr(directory.native()), HasSubstr("process " + std::to_string(::getpid())));
  {
    const Store store(directory);
    EXPECT_THAT(error_of_second_writer(), names_owner);
    EXPECT_THAT(storage_error_of([&] { Store::archive(directory); }), names_owner);
    // Neither a refusal nor a look at the file lets go of the lock.
    EXPECT_TRUE(WriterLock::is_held(directory));
    EXPECT_EQ(wait_for(start_child([&] { EXPECT_THAT(error_of_second_writer(), names_owner); })),
              0);
  }
  EXPECT_FALSE(WriterLock::is_held(directory));
  EXPECT_EQ(error_of_second_writer(), "");
}

TEST_F(StorageErrorTest, P14_TheLockDiesWithItsOwnerThoughItsChildLives) {
  std::array<int, 2> test_ended{};
  ASSERT_EQ(::pipe(test_ended.data()), 0);
  run_until_killed([&] {
    const Store store(directory);
    std::array<int, 2> child_runs{};
    ASSERT_EQ(::pipe(child_runs.data()), 0);
    char byte = 0;
    start_child([&] {
      ::close(test_ended[1]);
      ::close(child_runs[1]);
      std::ignore = ::read(test_ended[0], &byte, 1);
    });
    ::close(child_runs[1]);
    std::ignore = ::read(child_runs[0], &byte, 1);
    die();
  });
  EXPECT_FALSE(WriterLock::is_held(directory));
  EXPECT_EQ(error_of_second_writer(), "");
  ::close(test_ended[0]);
  ::close(test_ended[1]);
}

TEST_F(StorageErrorTest, P14_WithoutLocksThereIsStillOneWriter) {
  const int status = wait_for(start_child([&] {
    make_locks_fail();
    run_until_killed([&] {
      Store store(directory);
      store.commit(whole_trial(0, {1}));
      EXPECT_FALSE(fs::exists(file.native() + "-shm"));
      EXPECT_TRUE(JournalReader(file).has_writer());
      EXPECT_THAT(error_of_second_writer(), HasSubstr("process " + std::to_string(::getpid())));
      die();
    });
    EXPECT_FALSE(WriterLock::is_held(directory));
    EXPECT_EQ(count_facts(Store(directory)), 4);
  }));
  EXPECT_EQ(status, 0);
}

TEST_F(StorageErrorTest, P14_AnOwnerOnAnotherMachineIsKnownByItsHeartbeat) {
  pretend_network();
  const fs::path lock = directory / ".tunewright/lock";
  write_file(lock, "process 7 on node12\nanother-boot\n7 1\n");
  {
    const std::jthread owner([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        fs::last_write_time(lock, fs::file_time_type::clock::now());
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      }
    });
    EXPECT_TRUE(WriterLock::is_held(directory));
    EXPECT_THAT(error_of_second_writer(), HasSubstr("process 7 on node12"));
  }
  fs::last_write_time(lock, fs::file_time_type::clock::now() - std::chrono::hours(1));
  EXPECT_FALSE(WriterLock::is_held(directory));
  EXPECT_EQ(error_of_second_writer(), "");
}

}  // namespace
}  // namespace tunewright::testing
