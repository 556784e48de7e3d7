#include "os/file_system.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#ifdef __APPLE__
#include <sys/mount.h>
#else
#include <sys/vfs.h>
#endif

namespace tunewright {
namespace {

struct KnownFileSystem {
  std::uint32_t type;
  const char* name;
  bool is_shared = false;
};

// From statfs(2) and each file system's own headers. ext2 and ext3 have ext4's number.
constexpr auto kKnownFileSystems = std::to_array<KnownFileSystem>({
    {0x0000EF53, "ext4"},         {0x58465342, "xfs"},        {0x9123683E, "btrfs"},
    {0x2FC12FC1, "zfs"},          {0xF2F52010, "f2fs"},       {0xCA451A4E, "bcachefs"},
    {0x3153464A, "jfs"},          {0x52654973, "reiserfs"},   {0x00003434, "nilfs"},
    {0x01021994, "tmpfs"},        {0x858458F6, "ramfs"},      {0x794C7630, "overlay"},
    {0x61756673, "aufs"},         {0x0000F15F, "ecryptfs"},   {0x73717368, "squashfs"},
    {0xE0F5E1E2, "erofs"},        {0x00004D44, "fat"},        {0x2011BAB0, "exfat"},
    {0x5346544E, "ntfs"},         {0x7366746E, "ntfs3"},      {0x00006969, "nfs", true},
    {0x0BD00BD0, "lustre", true}, {0x47504653, "gpfs", true}, {0x00C36400, "ceph", true},
    {0xFF534D42, "cifs", true},   {0xFE534D42, "smb2", true}, {0x65735546, "fuse", true},
    {0x01021997, "9p", true},
});

FileSystem ask_for_file_system(const std::filesystem::path& path) {
  struct statfs info{};
  if (statfs(path.c_str(), &info) != 0) {
    return {};
  }
#ifdef __APPLE__
  return {info.f_fstypename, (info.f_flags & MNT_LOCAL) == 0};
#else
  return file_system_numbered(static_cast<std::uint32_t>(info.f_type));
#endif
}

}  // namespace

FileSystem file_system_of(const std::filesystem::path& path) {
  FileSystem found = ask_for_file_system(path);
  const char* declared = std::getenv("TUNEWRIGHT_NETWORK_FILESYSTEM");
  found.is_shared |= declared != nullptr && std::string_view(declared) == "1";
  return found;
}

FileSystem file_system_numbered(std::uint32_t type) {
  const auto known = std::ranges::find(kKnownFileSystems, type, &KnownFileSystem::type);
  return known != kKnownFileSystems.end() ? FileSystem{known->name, known->is_shared}
                                          : FileSystem{fmt::format("{:#x}", type), true};
}

}  // namespace tunewright
