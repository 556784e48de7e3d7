#include "store/page_checksums.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <utility>

#include "base/checksum.h"
#include "store/big_endian.h"
#include "store/schema.h"

namespace tunewright::sqlite {
namespace {

constexpr std::size_t kUsablePageSize = kPageSize - kPageChecksumSize;
constexpr auto kPageStride = static_cast<sqlite3_int64>(kPageSize);
constexpr std::size_t kFileHeaderSize = 100;
constexpr std::size_t kReservedSizeOffset = 20;
constexpr std::size_t kUserVersionOffset = 60;

using Page = std::array<char, kPageSize>;

// A newer format is left unchecked, so that it is refused for its version and not as damaged.
bool reserves_checksums(std::string_view header) {
  return header.size() >= kFileHeaderSize && header[kReservedSizeOffset] == kPageChecksumSize &&
         big_endian(header.substr(kUserVersionOffset, 4)) <= kStoreFormatVersion;
}

std::uint64_t page_checksum(const char* page, std::int64_t number) {
  return checksum_of({page, kUsablePageSize}, static_cast<std::uint64_t>(number));
}

void write_page_checksum(char* page, std::int64_t number) {
  std::uint64_t checksum = page_checksum(page, number);
  for (std::size_t byte = kPageSize; byte > kUsablePageSize; checksum >>= 8U) {
    page[--byte] = static_cast<char>(checksum);
  }
}

// Lies behind the underlying VFS's file object, whose `pMethods` points at it.
struct CheckedFile {
  sqlite3_io_methods methods{};  // must be first
  const sqlite3_io_methods* underlying = nullptr;
  bool is_checked = false;
  std::int64_t damaged_page = 0;

  static CheckedFile& of(sqlite3_file* file) {
    return *reinterpret_cast<CheckedFile*>(const_cast<sqlite3_io_methods*>(file->pMethods));
  }
};

int read_page(sqlite3_file* file, char* page, std::int64_t number) {
  CheckedFile& checked = CheckedFile::of(file);
  const int code = checked.underlying->xRead(file, page, kPageSize, (number - 1) * kPageStride);
  if (code == SQLITE_IOERR_SHORT_READ ||
      (code == SQLITE_OK && !is_intact_page({page, kPageSize}, number))) {
    checked.damaged_page = number;
    return SQLITE_IOERR_DATA;
  }
  return code;
}

int read_checked(sqlite3_file* file, void* buffer, int size, sqlite3_int64 offset) {
  CheckedFile& checked = CheckedFile::of(file);
  auto* bytes = static_cast<char*>(buffer);
  // SQLite reads the header before it takes any lock, when a writer may be replacing the page.
  const bool is_header = std::cmp_less_equal(offset + size, kFileHeaderSize);
  if (checked.is_checked && !is_header) {
    if (size == kPageStride && offset % kPageStride == 0) {
      return read_page(file, bytes, (offset / kPageStride) + 1);
    }
    Page page;
    for (auto index = offset / kPageStride; index * kPageStride < offset + size; ++index) {
      if (const int code = read_page(file, page.data(), index + 1); code != SQLITE_OK) {
        return code;
      }
    }
  }
  const int code = checked.underlying->xRead(file, buffer, size, offset);
  if (code == SQLITE_OK && offset == 0) {
    checked.is_checked |= reserves_checksums({bytes, static_cast<std::size_t>(size)});
  }
  return code;
}

int write_checked(sqlite3_file* file, const void* buffer, int size, sqlite3_int64 offset) {
  const CheckedFile& checked = CheckedFile::of(file);
  if (!checked.is_checked || size != kPageStride) {
    return checked.underlying->xWrite(file, buffer, size, offset);
  }
  Page page;
  std::memcpy(page.data(), buffer, kPageSize);
  write_page_checksum(page.data(), (offset / kPageStride) + 1);
  return checked.underlying->xWrite(file, page.data(), size, offset);
}

class ChecksumVfs {
 public:
  ChecksumVfs(const char* name, const char* underlying)
      : vfs_(*sqlite3_vfs_find(underlying)), underlying_(sqlite3_vfs_find(underlying)) {
    vfs_.zName = name;
    vfs_.szOsFile += sizeof(CheckedFile);
    vfs_.xOpen = open;
    sqlite3_vfs_register(&vfs_, 0);
  }
  ChecksumVfs(const ChecksumVfs&) = delete;
  ChecksumVfs& operator=(const ChecksumVfs&) = delete;

  [[nodiscard]] const char* name() const { return vfs_.zName; }

 private:
  static int open(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* granted) {
    sqlite3_vfs* underlying = reinterpret_cast<ChecksumVfs*>(vfs)->underlying_;
    const int code = underlying->xOpen(underlying, name, file, flags, granted);
    if (code != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) {
      return code;
    }
    auto* checked = new (reinterpret_cast<char*>(file) + underlying->szOsFile) CheckedFile{
        *file->pMethods, file->pMethods, sqlite3_uri_boolean(name, "checksums", 0) != 0};
    // From version 3 on, SQLite may map the file and so bypass xRead.
    checked->methods.iVersion = std::min(checked->methods.iVersion, 2);
    checked->methods.xRead = read_checked;
    checked->methods.xWrite = write_checked;
    file->pMethods = &checked->methods;
    return code;
  }

  sqlite3_vfs vfs_;  // must be first
  sqlite3_vfs* underlying_;
};

// Null for a database in memory.
CheckedFile* checked_file_of(sqlite3* handle) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  const bool is_ours =
      file != nullptr && file->pMethods != nullptr && file->pMethods->xRead == read_checked;
  return is_ours ? &CheckedFile::of(file) : nullptr;
}

}  // namespace

const char* checksum_vfs(bool locks) {
  static ChecksumVfs locking("tunewright", "unix");
  static ChecksumVfs unlocked("tunewright-unlocked", "unix-none");
  return (locks ? locking : unlocked).name();
}

bool has_page_checksums(sqlite3* handle) {
  const CheckedFile* file = checked_file_of(handle);
  return file != nullptr && file->is_checked;
}

std::int64_t take_damaged_page(sqlite3* handle) {
  CheckedFile* file = checked_file_of(handle);
  return file != nullptr ? std::exchange(file->damaged_page, 0) : 0;
}

bool is_intact_page(std::string_view page, std::int64_t number) {
  return page.size() == kPageSize &&
         big_endian(page.substr(kUsablePageSize)) == page_checksum(page.data(), number);
}

void write_page_checksums(std::span<char> image) {
  if (!reserves_checksums({image.data(), image.size()})) {
    return;
  }
  for (std::size_t index = 0; index < image.size() / kPageSize; ++index) {
    write_page_checksum(&image[index * kPageSize], static_cast<std::int64_t>(index) + 1);
  }
}

}  // namespace tunewright::sqlite
