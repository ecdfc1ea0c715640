#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "base/printable.hpp"
#include "base/random.hpp"
#include "study/format_bytes.hpp"
#include "study/text/progress_meter.hpp"
#include "study/text/words.hpp"

namespace infem {
namespace {

TEST_CASE("text keeps its letters and loses its control over the terminal") {
  CHECK(printable("Höhe 水 🌊\nnext") == "Höhe 水 🌊\nnext");
  CHECK(printable("\x1b[2Ja\rb\tc\x7f") == "\\x1b[2Ja\\x0db c\\x7f");
  CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");  // the one-character form of ESC [
  CHECK(printable("\xc0\x9b") == "\\xc0\\x9b");  // an overlong ESC
  CHECK(printable("H\xf6he\xe6") == "H\\xf6he\\xe6");
}

TEST_CASE("whatever the bytes, the printable form has no control and needs no second pass") {
  for (std::uint64_t trial = 0; trial < 2000; ++trial) {
    std::string bytes(trial % 9, '\0');
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(random_key(random_key(3, trial), i));
    const std::string shown = printable(bytes);
    REQUIRE(std::ranges::none_of(shown, [](unsigned char byte) { return byte < 0x20 && byte != '\n'; }));
    REQUIRE(printable(shown) == shown);
  }
}

TEST_CASE("quantities round into the next unit") {
  CHECK(format_duration(0.254) == "0.25 s");
  CHECK(format_duration(59.99) == "1 min 00 s");
  CHECK(format_duration(7500) == "2 h 05 min");
  CHECK(format_bytes(1.5 * (1 << 30)) == "1.5 GiB");
  CHECK(format_bytes(999.9) == "0.976 KiB");
  CHECK(count_of(1, "rank") == "1 rank");
  CHECK(count_of(2146689, "unknown") == "2,146,689 unknowns");
}

TEST_CASE("the time left follows from the pace so far") {
  ProgressMeter meter(true);
  CHECK_FALSE(meter.update("samples", 10, 100, 50));
  CHECK_FALSE(meter.update("samples", 11, 100, 50.2));
  CHECK(meter.update("samples", 50, 100, 70) == "samples: [##########          ] 50 of 100, about 25 s left");
  CHECK_FALSE(meter.update("samples", 100, 100, 95));
  CHECK_FALSE(meter.update("samples", 1, 100, 200));  // a new task of the same name
}

TEST_CASE("an hour's task leaves a few dozen lines in a log") {
  ProgressMeter meter(false);
  int lines = 0;
  for (int tick = 0; tick < 36000; ++tick) lines += meter.update("samples", tick, 36000, 0.1 * tick) ? 1 : 0;
  CHECK(lines > 10);
  CHECK(lines < 50);
}

}  // namespace
}  // namespace infem
