#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// What a test sets in the stand-in for NVIDIA's driver, and what it reads back.
namespace stand_in {

struct Card {
  unsigned char uuid = 1;
  int architecture = 90;
  std::size_t free_bytes = std::size_t{64} << 20U;
};

struct State {
  std::vector<Card> cards = {Card{}};
  int version = 13000;
  int init_result = 0;
  int launch_result = 0;
  int modules_to_refuse = 0;
  bool runs_kernels = true;
  std::vector<std::size_t> argument_sizes;  ///< of the next launch

  std::vector<int> opened_cards;
  std::vector<std::string> images;  ///< the first bytes of each module
  std::array<unsigned, 6> shape{};
  std::vector<std::uint64_t> arguments;
  int waits = 0;
  int allocations = 0;
  int live_objects = 0;
  int context_depth = 0;
  int misuses = 0;  ///< calls without a current context or off the stream, and memory freed under queued work
};

}  // namespace stand_in

extern "C" stand_in::State* stand_in_state();
