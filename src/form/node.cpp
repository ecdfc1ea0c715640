#include "form/node.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>
#include <tuple>

#include "base/random.hpp"
#include "form/post_order.hpp"
#include "infem/errors.hpp"

namespace infem::form {
namespace {

thread_local std::int64_t budget_left = std::numeric_limits<std::int64_t>::max();

/// Equal for equal numbers, and for any two NaNs.
std::uint64_t bits(double number) {
  if (std::isnan(number)) return ~std::uint64_t{0};
  return number == 0 ? 0 : std::bit_cast<std::uint64_t>(number);
}

std::uint64_t structural_hash(const Node& node) {
  std::uint64_t hash = 0;
  const auto mix = [&hash](auto part) { hash = random_key(hash, static_cast<std::uint64_t>(part)); };
  mix(node.operation);
  mix(bits(node.number));
  if (node.operation == Operation::symbol) {
    mix(node.symbol.kind);
    mix(node.symbol.component);
    mix(node.symbol.derivative);
    if (node.symbol.side != Symbol::Side::none) mix(node.symbol.side);
    for (const char letter : node.symbol.name) mix(static_cast<unsigned char>(letter));
  }
  if (node.attachment) mix(node.attachment->hash());
  for (const Operand& operand : node.operands) {
    mix(operand.value.node().hash);
    mix(bits(operand.weight));
  }
  return hash;
}

bool same_operand(const Operand& a, const Operand& b) { return a.value == b.value && bits(a.weight) == bits(b.weight); }

bool same_structure(const Node& a, const Node& b) {
  return a.operation == b.operation && bits(a.number) == bits(b.number) && a.symbol == b.symbol &&
         std::ranges::equal(a.operands, b.operands, same_operand) &&
         (a.attachment == b.attachment || a.attachment->equals(*b.attachment));
}

bool has_only_finite_numbers(const Node& node) {
  return std::isfinite(node.number) && std::ranges::all_of(node.operands, [](const Operand& operand) {
           return std::isfinite(operand.weight) && operand.value.node().is_finite;
         });
}

bool is_zero_or_one(const Node& node) {
  const auto both_are = [&node](std::size_t first) {
    return node.operand(first).node().is_condition && node.operand(first + 1).node().is_condition;
  };
  switch (node.operation) {
    case Operation::number:
      return node.number == 0 || node.number == 1;
    case Operation::less:
    case Operation::less_equal:
      return true;
    case Operation::min:
    case Operation::max:
      return both_are(0);
    case Operation::where:
      return both_are(1);
    default:
      return false;
  }
}

/// Drops the operands of a dying node. Nodes that die in turn hand theirs to the outermost call, so nothing recurses.
void release(std::vector<Operand> operands) {
  thread_local std::vector<Operand>* pending = nullptr;
  if (pending != nullptr) {
    std::ranges::move(operands, std::back_inserter(*pending));
    return;
  }
  pending = &operands;
  while (!operands.empty()) {
    const Operand last = std::move(operands.back());
    operands.pop_back();
  }
  pending = nullptr;
}

class Table : public std::enable_shared_from_this<Table> {
 public:
  static Table& instance() {
    static const auto table = std::make_shared<Table>();
    return *table;
  }

  std::shared_ptr<const Node> find_or_add(Node node) {
    const std::scoped_lock lock(mutex_);
    for (auto [entry, end] = entries_.equal_range(node.hash); entry != end; ++entry) {
      if (!same_structure(*entry->second.node, node)) continue;
      // An expired entry belongs to a node whose destructor waits for the mutex.
      if (auto found = entry->second.handle.lock()) return found;
    }
    const auto member = std::make_shared<Member>(std::move(node), shared_from_this());
    std::shared_ptr<const Node> handle(member, &member->node);
    entries_.emplace(handle->hash, Entry{handle.get(), handle});
    return handle;
  }

  std::size_t size() {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
  }

 private:
  struct Member {
    Member(Node structure, std::shared_ptr<Table> owner) : node(std::move(structure)), table(std::move(owner)) {}
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member() {
      table->erase(node);
      release(std::move(node.operands));
    }

    Node node;
    std::shared_ptr<Table> table;  // a static Expr may outlive `instance`
  };
  struct Entry {
    const Node* node;
    std::weak_ptr<const Node> handle;
  };

  void erase(const Node& node) {
    const std::scoped_lock lock(mutex_);
    const auto [first, end] = entries_.equal_range(node.hash);
    const auto entry = std::find_if(first, end, [&node](const auto& other) { return other.second.node == &node; });
    if (entry != end) entries_.erase(entry);
  }

  std::recursive_mutex mutex_;  // a failed allocation destroys a new node while it is held
  std::unordered_multimap<std::uint64_t, Entry> entries_;
};

}  // namespace

Expr intern(Node node) {
  budget_left -= 1 + std::ssize(node.operands);
  if (budget_left < 0) throw InputError("the expression is too large to trace; simplify it");
  if (node.number == 0) node.number = 0;  // there is no negative zero
  node.hash = structural_hash(node);
  node.is_finite = has_only_finite_numbers(node);
  node.is_condition = is_zero_or_one(node);
  return Expr(Table::instance().find_or_add(std::move(node)));
}

bool precedes(const Expr& a, const Expr& b) {
  const Node* left = &a.node();
  const Node* right = &b.node();
  // Only a collision of hashes takes a second turn, on the first operands that differ.
  while (left != right) {
    if (left->operation != right->operation) return left->operation < right->operation;
    if (left->operation == Operation::symbol) return left->symbol < right->symbol;
    const auto key = [](const Node* node) { return std::tuple(node->hash, bits(node->number), node->operands.size()); };
    if (key(left) != key(right)) return key(left) < key(right);
    if (left->attachment) return std::less()(left, right);  // nothing else is left to tell them apart
    const auto [mine, theirs] = std::ranges::mismatch(left->operands, right->operands, same_operand);
    if (mine->value == theirs->value) return bits(mine->weight) < bits(theirs->weight);
    left = &mine->value.node();
    right = &theirs->value.node();
  }
  return false;
}

void collect(std::vector<Operand>& operands) {
  // Equal operands are sorted by weight, so that the round-off of adding them does not depend on their order.
  std::ranges::sort(operands, [](const Operand& a, const Operand& b) {
    return a.value == b.value ? bits(a.weight) < bits(b.weight) : precedes(a.value, b.value);
  });
  std::vector<Operand> distinct;
  distinct.reserve(operands.size());
  for (Operand& operand : operands) {
    if (!distinct.empty() && distinct.back().value == operand.value) {
      distinct.back().weight += operand.weight;
    } else {
      distinct.push_back(std::move(operand));
    }
  }
  std::erase_if(distinct, [](const Operand& operand) { return operand.weight == 0; });
  operands = std::move(distinct);
}

Expr first_root(const Node& root) { return intern({.operation = Operation::root, .operands = root.operands}); }

std::vector<Expr> replace(std::span<const Expr> expressions, std::unordered_map<Expr, Expr> images) {
  const auto unreplaced_operands = [&](const Expr& a) {
    return images.contains(a) ? std::vector<Expr>() : operands_of(a);
  };
  std::vector<Expr> results(expressions.begin(), expressions.end());
  for (const Expr& part : post_order(results, unreplaced_operands)) {
    if (images.contains(part)) continue;
    std::vector<Operand> operands = part.node().operands;
    bool changed = false;
    for (Operand& operand : operands) {
      const Expr& image = images.at(operand.value);
      changed = changed || image != operand.value;
      operand.value = image;
    }
    images.emplace(part, changed ? rebuild(part.node(), std::move(operands)) : part);
  }
  for (Expr& result : results) result = images.at(result);
  return results;
}

std::vector<Expr> operands_of(const Expr& a) {
  std::vector<Expr> values;
  values.reserve(a.node().operands.size());
  for (const Operand& operand : a.node().operands) values.push_back(operand.value);
  return values;
}

std::vector<Expr> subexpressions(std::span<const Expr> roots) {
  return post_order(std::vector<Expr>(roots.begin(), roots.end()), operands_of);
}

NodeBudget::NodeBudget(std::int64_t size) : outer_(std::exchange(budget_left, size)) {}
NodeBudget::~NodeBudget() { budget_left = outer_; }

std::size_t live_node_count() { return Table::instance().size(); }

}  // namespace infem::form
