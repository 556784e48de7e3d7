// What a wheel installs as `tunewright`. The real program lies in the Python package, beside the
// libraries that the wheel carries, and this finds it without starting an interpreter.

#include <cstdio>
#include <string>

#include "os/launch.h"

int main(int /*count*/, char** words) {
  const std::string folder = tunewright::own_program_folder();
  if (const std::string python = folder + "python3"; tunewright::may_run(python)) {
    tunewright::set_default_variable("TUNEWRIGHT_PYTHON", python);
  }
  for (const char* packages : {"../lib/" TUNEWRIGHT_PYTHON_FOLDER "/site-packages",
                               "../lib64/" TUNEWRIGHT_PYTHON_FOLDER "/site-packages",
                               "../lib/" TUNEWRIGHT_PYTHON_FOLDER "/dist-packages", ".."}) {
    tunewright::try_to_run(folder + packages + "/tunewright/tunewright", words);
  }
  std::fprintf(stderr, "tunewright: error: the tunewright package is not installed near %s\n",
               folder.c_str());
  return 1;
}
