#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "device/vector.hpp"

// How an algorithm leaves its state for a later run, which may have other ranks and another device. Vectors are laid
// out like the prior's mean. A name may have slashes, as in "chain_2/position". Every method is collective.
namespace infem {

class StateWriter {
 public:
  virtual ~StateWriter() = default;
  /// Only the values of the rank `owner` are looked at.
  virtual void array_of_rank(const std::string& name, std::span<const double> values, int owner) = 0;
  virtual void vectors(const std::string& name, std::span<const Vector> values) = 0;

  void array(const std::string& name, std::span<const double> values) { array_of_rank(name, values, 0); }
  void number(const std::string& name, double value) { array(name, {&value, 1}); }
  void vector(const std::string& name, const Vector& value) { vectors(name, {&value, 1}); }
};

/// Gives every rank what was written, to the last bit. A name that is missing is an InputError.
class SavedState {
 public:
  virtual ~SavedState() = default;
  [[nodiscard]] virtual bool has(const std::string& name) const = 0;
  [[nodiscard]] virtual std::vector<double> array(const std::string& name) const = 0;
  [[nodiscard]] virtual std::vector<Vector> vectors(const std::string& name) const = 0;

  [[nodiscard]] double number(const std::string& name) const { return array(name).at(0); }
  [[nodiscard]] int integer(const std::string& name) const { return static_cast<int>(number(name)); }
  [[nodiscard]] Vector vector(const std::string& name) const { return std::move(vectors(name).at(0)); }
};

/// The checkpoints of one algorithm. This base class keeps none.
class Checkpoints {
 public:
  using Write = std::function<void(StateWriter&)>;

  virtual ~Checkpoints() = default;
  /// The state to go on from, or null. It is valid until the next `save`.
  [[nodiscard]] virtual const SavedState* saved() { return nullptr; }
  /// Whether enough time has passed, or the user wants the run to stop. It costs one reduction.
  [[nodiscard]] virtual bool is_due() { return false; }
  /// Replaces the last state by all that `write` gives, or throws and leaves it whole. Afterwards it throws Interrupted
  /// if `is_due` found that the run is to stop.
  virtual void save(const Write& /*write*/) {}

  void save_if_due(const Write& write) {
    if (is_due()) save(write);
  }

  static Checkpoints& none() {
    static Checkpoints checkpoints;
    return checkpoints;
  }
};

}  // namespace infem
