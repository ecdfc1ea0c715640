#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "form/calculus.hpp"
#include "form/node.hpp"
#include "form/tape.hpp"
#include "form/tensor.hpp"

// Equations that are solved at each point. An equation is closed: whatever it holds besides its unknowns is a
// parameter, which the nodes of its roots give as operands. So no walk over the graph needs to look inside it.
namespace infem::form {

constexpr int max_unknowns = 12;
constexpr int max_solve_depth = 4;

struct Bounds {
  Tensor lower, upper;
};

/// The root of `equation`, which is called once, from `guess`. Throws InputError.
Tensor solve(const std::function<Tensor(const Tensor&)>& equation, const Tensor& guess,
             const std::optional<Bounds>& bounds = {});

/// Whether `symbol` is an unknown of an equation that this thread is still tracing.
bool is_open_unknown(const Symbol& symbol);

/// Which parts of the expressions give NaN on purpose, as advice for an error. Empty if there are none.
std::string deliberate_nans(std::span<const Expr> expressions);

/// Its expressions are in variables: the unknowns, the parameters, and then the guess and the two bounds if it has
/// bounds. The operands of a root are the guesses, the values of the other variables, and the equation's leaf.
class Equation final : public Attachment {
 public:
  Equation(std::vector<Expr> residuals, int parameter_count, bool has_bounds);

  static Expr variable(int index);
  /// The equation of a root.
  static const Equation& of(const Node& root);

  /// The derivative of one residual by one operand of the roots.
  struct Sensitivity {
    int row, operand;
    Guarded slope;
  };
  struct Linearization {
    std::vector<Expr> jacobian;  ///< by the unknowns, row-major
    std::vector<Sensitivity> sensitivities;
    std::vector<Expr> noise;  ///< the `rounding_scales` of the residuals
  };

  /// A loop. `body` gives the next value of each state. Its inputs are `state(i)` and the parameters.
  struct Iteration {
    Tape body;
    /// The first state tells whether the loop goes on. The next are the unknowns, which start as the guesses, or at
    /// the lower bound, and end as the root or as NaN. The rest start as zero.
    static Expr state(int index);
  };

  [[nodiscard]] int size() const { return static_cast<int>(residuals.size()); }
  [[nodiscard]] const Linearization& linearization() const;
  [[nodiscard]] const Iteration& iteration() const;
  /// Expressions in the variables, at the root of which `root` is a component.
  [[nodiscard]] std::vector<Expr> at(const Node& root, std::span<const Expr> expressions) const;

  [[nodiscard]] std::uint64_t hash() const override;
  [[nodiscard]] bool equals(const Attachment& other) const override;

  const std::vector<Expr> residuals;
  const int parameter_count;
  const bool has_bounds;
  const int depth;  ///< 1 if no solve runs inside its iteration

 private:
  // Made on first use, since most equations are dropped at once for an equal one.
  mutable std::once_flag linearized_, compiled_;
  mutable Linearization linearization_;
  mutable Iteration iteration_;
};

/// Folds to a number if the operands are numbers.
Expr make_root(int component, std::vector<Operand> operands);
/// The next value of each state of Newton's method; see Equation::Iteration.
std::vector<Expr> newton_step(const Equation& equation);

}  // namespace infem::form
