#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "operators/cpu/jobs.hpp"

namespace infem::cpu {

/// How a value varies over a cell, and so where it is computed: once, at the corners of a simplex, or at the points.
enum class Variation : std::uint8_t { constant, linear, any };

/// Turns a tape into steps on arrays in the scratch space, in which each value is computed at as few places as its
/// variation needs. On a straight simplex that takes all the geometry out of the loop over the points. What the
/// columns of a block share is computed first, and kept for all of them.
class FormSteps {
 public:
  struct Array {
    int offset;
    Variation variation;
    bool is_shared = false;
  };

  /// The tape runs on at most `turn_points` at a time, so that its temporaries stay in the first cache.
  FormSteps(int points, int corners, int turn_points, bool has_columns)
      : points_(points), corners_(corners), turn_points_(turn_points), has_columns_(has_columns) {}

  [[nodiscard]] int length(Variation variation) const;
  /// The first of `count` consecutive new arrays.
  int allocate(Variation variation, int count = 1);
  /// The outputs are arrays at the points. The tape's numbers are expected from `numbers` on.
  void add_tape(const form::Tape& tape, const std::vector<Array>& inputs, int numbers, const std::vector<int>& outputs);
  /// Gives the corners the sums of `from` at the points, times their barycentric coordinates.
  void add_collection(int from, int to);

  [[nodiscard]] std::vector<FormStep> steps() const;
  /// How many of the first steps serve all columns.
  [[nodiscard]] int shared_count() const { return static_cast<int>(shared_steps_.size()); }
  /// Of the scratch space.
  [[nodiscard]] int size() const { return size_; }

 private:
  struct Value {
    Array array;
    bool is_passing = false;  // it holds only the points that the tape is at
  };
  struct PointStep {
    FormStep step;
    Value result, a, b, c;
  };

  Value widened(const Value& value, Variation variation);
  PointStep step_for(const form::Instruction& instruction, const std::vector<Value>& slots, const Value& result);
  void add_step(const FormStep& step, bool is_shared);
  void add_point_steps(const std::vector<PointStep>& steps);

  int points_, corners_, turn_points_;
  bool has_columns_;
  int size_ = 0;
  std::vector<FormStep> shared_steps_, column_steps_;
  std::map<std::pair<int, Variation>, Value> widened_;
};

}  // namespace infem::cpu
