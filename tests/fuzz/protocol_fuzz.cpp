// Feeds any bytes to the worker protocol's decoder. It may refuse them, with InvalidArgument; what
// it accepts must encode to a frame that decodes to the same again.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "exec/protocol/protocol.h"
#include "tunewright/error.h"

namespace {

using namespace tunewright;

std::string encoded(wire::Message message) {
  std::string bytes;
  wire::encode(bytes, std::move(message));
  return bytes;
}

void check_round_trip(wire::Message message) {
  const std::string bytes = encoded(std::move(message));
  wire::Decoder decoder;
  decoder.feed(bytes);
  if (encoded(decoder.next().value()) != bytes) {
    std::abort();
  }
}

void decode_stream(std::string_view bytes, std::size_t piece) {
  wire::Decoder decoder;
  std::vector<wire::Message> messages;
  try {
    for (std::size_t offset = 0; offset < bytes.size(); offset += piece) {
      decoder.feed(bytes.substr(offset, piece));
      while (std::optional<wire::Message> message = decoder.next()) {
        messages.push_back(std::move(*message));
      }
    }
  } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  for (wire::Message& message : messages) {
    check_round_trip(std::move(message));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  decode_stream(bytes, 1 + (size % 7));
  // Also behind a right length, which few mutations would keep.
  std::string frame;
  for (const int shift : {24, 16, 8, 0}) {
    frame += static_cast<char>(size >> shift);
  }
  decode_stream(frame + bytes, size + 4);
  return 0;
}
