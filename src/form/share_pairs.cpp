#include <algorithm>
#include <set>

#include "form/program.hpp"

namespace infem::form {
namespace {

/// Of one sum or product: more operands than this are left out, since the pairs grow as its square.
constexpr std::size_t max_paired_operands = 64;

/// A group is a live sum or product. Sharing a pair only lowers the counts of other pairs, so the queue is corrected
/// lazily.
class PairSharing {
 public:
  PairSharing(Program& program, Opcode opcode) : program_(program), opcode_(opcode) {
    const std::vector<int> uses = program.use_counts();
    for (const int group : program.live_values()) {
      if (program.values[group].opcode != opcode) continue;
      std::vector<int> shared = operands(group);
      std::erase_if(shared, [&uses](int operand) { return uses[operand] < 2; });
      shared.resize(std::min(shared.size(), max_paired_operands));
      for (std::size_t second = 0; second < shared.size(); ++second) {
        for (std::size_t first = 0; first < second; ++first) note(shared[first], shared[second], group);
      }
    }
    for (const auto& entry : groups_) enqueue(entry.first);
  }

  void run() {
    while (!queue_.empty()) {
      const auto [negated_count, pair] = queue_.extract(queue_.begin()).value();
      std::vector<int>& groups = groups_.at(pair);
      std::erase_if(groups, [&](int group) { return !has(group, pair.first) || !has(group, pair.second); });
      if (std::ssize(groups) == -negated_count) {
        share(pair, groups);
      } else {
        enqueue(pair);
      }
    }
  }

 private:
  using Pair = std::pair<int, int>;

  std::vector<int>& operands(int group) { return program_.values[group].operands; }
  bool has(int group, int operand) { return std::ranges::binary_search(operands(group), operand); }

  void note(int first, int second, int group) {
    if (first == second) return;
    std::vector<int>& groups = groups_[{first, second}];
    if (groups.empty() || groups.back() != group) groups.push_back(group);
  }

  void enqueue(const Pair& pair) {
    const std::ptrdiff_t count = std::ssize(groups_.at(pair));
    if (count > 1) queue_.emplace(-count, pair);
  }

  void share(const Pair& pair, const std::vector<int>& groups) {
    // Always a new value: it has the highest index, so the operands stay sorted.
    const int shared = static_cast<int>(program_.values.size());
    program_.values.push_back({opcode_, {pair.first, pair.second}, std::nullopt});
    std::set<int> partners;
    for (const int group : groups) {
      std::vector<int>& rest = operands(group);
      for (const int operand : {pair.first, pair.second}) rest.erase(std::ranges::lower_bound(rest, operand));
      for (const int operand : std::span(rest).first(std::min(rest.size(), max_paired_operands))) {
        note(operand, shared, group);
        partners.insert(operand);
      }
      rest.push_back(shared);
    }
    for (const int partner : partners) enqueue({partner, shared});
  }

  Program& program_;
  Opcode opcode_;
  std::map<Pair, std::vector<int>> groups_;
  std::set<std::pair<std::ptrdiff_t, Pair>> queue_;
};

}  // namespace

void share_pairs(Program& program, Opcode opcode) { PairSharing(program, opcode).run(); }

}  // namespace infem::form
