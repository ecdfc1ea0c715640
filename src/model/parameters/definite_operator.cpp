#include "model/parameters/definite_operator.hpp"

#include <algorithm>

#include "operators/assembler.hpp"
#include "solvers/direct.hpp"

namespace infem {
namespace {

class DiagonalOperator final : public DefiniteOperator {
 public:
  explicit DiagonalOperator(Vector diagonal) : diagonal_(std::move(diagonal)), inverse_(diagonal_) {
    inverse_.device().invert_entries(inverse_.owned());
  }
  [[nodiscard]] Vector multiply(const Vector& v) const override { return product(diagonal_, v); }
  [[nodiscard]] Vector solve(const Vector& g, double /*tolerance*/) const override { return product(inverse_, g); }

 private:
  static Vector product(const Vector& a, const Vector& b) {
    Vector result = Vector::uninitialized(a.layout());
    result.multiply_entries(1, a, b, 0);
    return result;
  }

  Vector diagonal_, inverse_;
};

class MatrixFreeOperator final : public DefiniteOperator {
 public:
  explicit MatrixFreeOperator(LinearSolver solver) : solver_(std::move(solver)) {}
  [[nodiscard]] Vector multiply(const Vector& v) const override {
    Vector result = Vector::uninitialized(v.layout());
    solver_.multiply(v, result);
    return result;
  }
  [[nodiscard]] Vector solve(const Vector& g, double tolerance) const override {
    return solver_.solve(g, {.tolerance = tolerance});
  }
  [[nodiscard]] std::vector<Vector> solve_each(std::span<const Vector> gs, double tolerance) const override {
    return solver_.solve(gs, {.tolerance = tolerance});
  }

 private:
  LinearSolver solver_;
};

class SeparableOperator final : public DefiniteOperator {
 public:
  SeparableOperator(const BilinearForm& form, const SeparableTerms& terms)
      : matrix_(form.at({})), solver_(*form.pattern()->space(), terms) {}
  [[nodiscard]] Vector multiply(const Vector& v) const override {
    Vector result = Vector::uninitialized(v.layout());
    matrix_.apply(v, result);
    return result;
  }
  [[nodiscard]] Vector solve(const Vector& g, double /*tolerance*/) const override { return solver_.solve(g); }

 private:
  StoredOperator matrix_;
  SeparableSolver solver_;
};

class FactoredOperator final : public DefiniteOperator {
 public:
  FactoredOperator(const HostMatrix& matrix, const std::shared_ptr<Device>& device)
      : matrix_(matrix, device), factors_(matrix, true) {}
  [[nodiscard]] Vector multiply(const Vector& v) const override {
    Vector result(v.layout());
    matrix_.apply(v, result);
    return result;
  }
  [[nodiscard]] Vector solve(const Vector& g, double /*tolerance*/) const override { return factors_.solve(g, false); }

 private:
  SparseMatrix matrix_;
  Factorization factors_;
};

}  // namespace

HostMatrix submatrix(const HostMatrix& whole, const std::vector<std::int32_t>& entries, const IndexMap& map) {
  std::vector<std::int64_t> numbers(whole.column_map->stored(), -1);
  for (std::size_t i = 0; i < entries.size(); ++i) numbers[entries[i]] = map.first() + static_cast<std::int64_t>(i);
  whole.column_map->update_ghosts(numbers);
  std::vector<std::int64_t> ghosts(numbers.begin() + whole.column_map->owned(), numbers.end());
  std::erase(ghosts, -1);

  HostMatrix part;
  for (const std::int32_t row : entries) {
    for (std::int32_t k = whole.offsets[row]; k < whole.offsets[row + 1]; ++k) {
      const std::int64_t number = numbers[whole.columns[k]];
      if (number < 0) continue;
      const std::int64_t column = whole.columns[k] < whole.column_map->owned()
                                      ? number - map.first()
                                      : map.owned() + (std::ranges::lower_bound(ghosts, number) - ghosts.begin());
      part.add(static_cast<std::int32_t>(column), whole.values[k]);
    }
    part.end_row();
  }
  part.column_map = std::make_shared<IndexMap>(map.communicator(), map.owned(), std::move(ghosts));
  return part;
}

std::unique_ptr<DefiniteOperator> diagonal_operator(Vector diagonal) {
  return std::make_unique<DiagonalOperator>(std::move(diagonal));
}

std::unique_ptr<DefiniteOperator> matrix_free_operator(const BilinearForm& form, SolverPlan::Options options,
                                                       Reporter& reporter) {
  return std::make_unique<MatrixFreeOperator>(
      LinearSolver(std::make_shared<SolverPlan>(form.pattern(), std::move(options), reporter), form.at({})));
}

std::unique_ptr<DefiniteOperator> separable_operator(const BilinearForm& form, const SeparableTerms& terms) {
  return std::make_unique<SeparableOperator>(form, terms);
}

std::unique_ptr<DefiniteOperator> submatrix_operator(const BilinearForm& form, const std::vector<std::int32_t>& entries,
                                                     const std::shared_ptr<const Layout>& layout) {
  return std::make_unique<FactoredOperator>(
      submatrix(Assembler(*form.pattern()).assemble(form.at({})), entries, layout->map()), layout->device());
}

}  // namespace infem
