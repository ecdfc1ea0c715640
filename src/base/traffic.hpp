#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "base/communicator.hpp"

namespace infem {

/// What a rank has asked of MPI, apart from the calls that hypre and MFEM make while they set up.
struct Traffic {
  std::int64_t exchanges = 0;            ///< rounds of point-to-point messages, each of which it waits for
  std::int64_t messages = 0, bytes = 0;  ///< sent in those
  std::int64_t reductions = 0;
  std::int64_t other_collectives = 0;
  std::int64_t collective_bytes = 0;  ///< received from both kinds

  static constexpr std::array counts = {std::pair{"exchanges", &Traffic::exchanges},
                                        std::pair{"messages", &Traffic::messages},
                                        std::pair{"bytes", &Traffic::bytes},
                                        std::pair{"reductions", &Traffic::reductions},
                                        std::pair{"other_collectives", &Traffic::other_collectives},
                                        std::pair{"collective_bytes", &Traffic::collective_bytes}};
};

/// Of this process since it started. A communicator of one rank adds nothing.
Traffic& traffic();
void count_message(std::size_t bytes);
/// One that is no reduction.
void count_collective(const Communicator& communicator, std::size_t bytes);

/// The traffic since `start`: of each count, the most on any rank. Collective.
Traffic busiest_traffic_since(const Traffic& start, const Communicator& communicator);

}  // namespace infem
