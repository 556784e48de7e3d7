#pragma once

#include <stdexcept>

namespace tunewright {

// The base of every exception that the library throws. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An argument, option or input that can never work.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

// An experiment's files cannot be read or written. The message names the path.
class StorageError : public Error {
 public:
  using Error::Error;
};

}  // namespace tunewright
