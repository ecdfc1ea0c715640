#include "base/traffic.hpp"

namespace infem {

Traffic& traffic() {
  static Traffic of_process;
  return of_process;
}

void count_message(std::size_t bytes) {
  ++traffic().messages;
  traffic().bytes += static_cast<std::int64_t>(bytes);
}

void count_collective(const Communicator& communicator, std::size_t bytes) {
  if (communicator.size() == 1) return;
  ++traffic().other_collectives;
  traffic().collective_bytes += static_cast<std::int64_t>(bytes);
}

Traffic busiest_traffic_since(const Traffic& start, const Communicator& communicator) {
  Traffic busiest = traffic();
  for (const auto& [name, count] : Traffic::counts) {
    busiest.*count = static_cast<std::int64_t>(communicator.max(static_cast<double>(busiest.*count - start.*count)));
  }
  return busiest;
}

}  // namespace infem
