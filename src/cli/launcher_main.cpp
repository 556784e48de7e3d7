// What a wheel installs as `tunewright`. The real program lies in the Python package, beside the
// libraries that the wheel carries, and this finds it without starting an interpreter.

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

int main(int /*count*/, char** words) {
  std::array<char, 4096> buffer{};
  std::string folder =
      readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) > 0 ? buffer.data() : "";
  folder.erase(folder.rfind('/') + 1);
  if (const std::string python = folder + "python3"; access(python.c_str(), X_OK) == 0) {
    setenv("TUNEWRIGHT_PYTHON", python.c_str(), 0);
  }
  for (const char* packages : {"../lib/" TUNEWRIGHT_PYTHON_FOLDER "/site-packages",
                               "../lib64/" TUNEWRIGHT_PYTHON_FOLDER "/site-packages",
                               "../lib/" TUNEWRIGHT_PYTHON_FOLDER "/dist-packages", ".."}) {
    execv((folder + packages + "/tunewright/tunewright").c_str(), words);
  }
  std::fprintf(stderr, "tunewright: error: the tunewright package is not installed near %s\n",
               folder.c_str());
  return 1;
}
