#pragma once

#include <span>
#include <vector>

#include "operators/stored_operator.hpp"
#include "operators/systems/cell_unknowns.hpp"

namespace infem {

/// The matrices of a set of cells between the unknowns of two fields, from coefficients at the points.
class CellMatrices {
 public:
  /// One thread's result, and its work space.
  struct Matrix {
    CellUnknowns rows, columns;
    std::vector<double> values;  ///< [row][column]
    std::vector<double> between_entries, work;
  };

  /// The slots of the terms in `part` count through the spaces of `test` and of `trial`.
  CellMatrices(OperatorPattern::Part part, std::vector<Reach> test, std::vector<Reach> trial);

  [[nodiscard]] const OperatorPattern::Part& part() const { return part_; }
  [[nodiscard]] const std::vector<Reach>& test() const { return test_.reaches; }
  [[nodiscard]] const std::vector<Reach>& trial() const { return trial_.reaches; }

  /// Of the cell at `place` in the set. Threads may share it.
  void compute(std::int32_t place, std::span<const double> coefficients, Matrix& matrix) const;

 private:
  struct Functions {
    struct Component {
      int first_entry, nodes;
      std::size_t table;
    };
    Functions(std::vector<Reach> spaces, const OperatorPattern::Part& part);

    std::vector<Reach> reaches;
    std::vector<std::vector<double>> tables;  // [space][slot][point][node]
    std::vector<Component> components;
    int entries = 0;
  };

  void integrate(std::int32_t place, std::span<const double> coefficients, Matrix& matrix) const;

  OperatorPattern::Part part_;
  Functions test_, trial_;
};

}  // namespace infem
