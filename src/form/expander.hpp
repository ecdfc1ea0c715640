#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "form/node.hpp"

namespace infem::form {

/// Distinct atoms with their factors, as `collect` leaves them.
using Polynomial = std::vector<Operand>;

/// Multiplies expressions out. A part that would grow beyond a bound stays an atom.
class Expander {
 public:
  enum class Purpose : std::uint8_t {
    evaluation,  ///< the terms are computed and added, so they must not cancel or undo a select
    comparison,  ///< only the algebra matters
  };
  explicit Expander(Purpose purpose) : purpose_(purpose), max_terms_(purpose == Purpose::evaluation ? 16 : 256) {}

  /// The result lives as long as the expander.
  const Polynomial& operator()(const Expr& expression);

 private:
  [[nodiscard]] Polynomial expand(const Expr& a, bool is_root) const;
  [[nodiscard]] Polynomial expand_sum(const Node& sum) const;
  [[nodiscard]] Polynomial expand_product(const Node& product) const;
  [[nodiscard]] Polynomial expand_where(const Expr& a) const;

  Purpose purpose_;
  std::size_t max_terms_;
  std::unordered_map<Expr, Polynomial> expansions_;
};

}  // namespace infem::form
