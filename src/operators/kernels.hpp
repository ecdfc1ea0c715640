#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device/device.hpp"
#include "form/tape.hpp"
#include "mesh/space.hpp"
#include "operators/basis.hpp"
#include "operators/domain.hpp"
#include "operators/operator.hpp"

// The element kernels that a back end provides. Each is restrictᵀ · basisᵀ · point function · basis · restrict on the
// reference cell: geometry is folded into the point function, except that an operator may have one map for each cell.
// Kernels never communicate; their vectors come with ghosts. Values at points are laid out
// [batch][coefficient][point][cell in the batch] on every device, with finite values in the lanes beyond the last cell.
namespace infem {

class DeviceRows;

/// A back end's form of the entries that each cell of a set reads and writes.
class Restriction {
 public:
  virtual ~Restriction() = default;
};

/// A space on a set of cells, at the points of a rule.
struct FieldAccess {
  std::shared_ptr<const Restriction> restriction;
  Basis basis;
  int components = 1;

  [[nodiscard]] int slot_count() const { return components * (basis.dimension + 1); }
};

struct FormPlan {
  /// Where an input of the tape comes from.
  struct Input {
    enum class Kind : std::uint8_t {
      field,   ///< `slot` of `fields[index]`
      weight,  ///< `weights[point]`
      random,  ///< random_uniform(random_key(random_key(key, index), cell id), point)
    };
    Kind kind;
    int index = 0, slot = 0;
  };

  std::shared_ptr<const Mesh> mesh;
  std::shared_ptr<const CellSet> cells;
  std::vector<double> weights;
  form::Tape tape;
  std::vector<Input> inputs;
  std::vector<FieldAccess> fields;
  /// Output i of the tape is integrated against `test_slots[i]` of `test`. If `test` has no restriction, the outputs
  /// are stored at the points instead.
  FieldAccess test;
  std::vector<int> test_slots;
};

class FormKernel {
 public:
  virtual ~FormKernel() = default;
  /// For each column, adds the integrals to its output, or overwrites that with the values at the points. `fields` is
  /// [column][field]. All in double.
  virtual void run(std::span<const Reals> fields, std::uint64_t key, std::span<const Reals> outputs) const = 0;
};

/// factor * stored coefficient * trial slot, tested by the test slot.
struct BilinearTerm {
  int test_slot, trial_slot, coefficient;
  double factor;
};

/// Whether no term holds a value.
bool have_only_gradients(std::span<const BilinearTerm> terms, int dimension);

struct BilinearPlan {
  FieldAccess field;
  std::vector<BilinearTerm> terms;  ///< sorted by test slot
  int coefficient_count = 0;
  Precision precision = Precision::float64;  ///< of the coefficients, the vectors and the arithmetic
  /// If there are any, the terms hold physical derivatives: see `inverse_maps`. Only for dense bases.
  std::vector<double> maps{};
};

/// y += A x, or y = A x, for each column of a block.
struct Products {
  Reals coefficients;
  std::span<const Reals> xs, ys;
  bool overwrite;
  const Sequel* sequel = nullptr;     ///< only for the one kernel that writes y, if it has `unfinished`
  const DeviceRows* faces = nullptr;  ///< their product is added before the sequel, by a kernel that `adds_faces`
};

class BilinearKernel {
 public:
  virtual ~BilinearKernel() = default;
  /// The part that needs none of the ghosts of x; it overlaps with their exchange.
  virtual void begin_apply(const Products& products) const = 0;
  /// The rest, with the same argument. Kernels that share y are ended in the order in which they were begun.
  virtual void end_apply(const Products& products) const = 0;
  /// The owned entries for which the kernel leaves the sequel to its caller; null if it runs none.
  [[nodiscard]] virtual const std::vector<EntryRange>* unfinished() const { return nullptr; }
  [[nodiscard]] virtual bool adds_faces() const { return false; }
  virtual void add_diagonal(Reals coefficients, Reals y) const = 0;
};

/// An entry of a small matrix.
struct LocalEntry {
  int row, column;
  double value;
};

/// Interpolation between two spaces on the same cells.
struct TransferPlan {
  std::shared_ptr<const Restriction> fine, coarse;
  std::vector<LocalEntry> entries;  ///< fine by coarse entries of a cell, sorted by row
  /// [batch][fine entry of the cell]: bit i is set if cell i of the batch is the one cell that serves this entry.
  /// Ghosts have none.
  std::vector<std::uint16_t> serves;
  Precision precision = Precision::float32;
};

class TransferKernel {
 public:
  virtual ~TransferKernel() = default;
  virtual void add_interpolation(Reals coarse, Reals fine) const = 0;
  /// With `overwrite`, all of `coarse` counts as zero before.
  virtual void add_transpose(Reals fine, Reals coarse, bool overwrite) const = 0;
};

/// Coefficients at the points of a coarser rule or mesh, as sums of those of the finer one.
struct AveragingPlan {
  struct Child {
    /// For each coarse cell, this child's place in the fine set, or -1. Empty if the two sets are the same.
    std::vector<std::int32_t> sources;
    std::vector<LocalEntry> weights;  ///< coarse by fine points, sorted by row
  };
  std::int32_t coarse_cells = 0;
  int coefficient_count = 0, fine_points = 0, coarse_points = 0;
  std::vector<Child> children;
};

class AveragingKernel {
 public:
  virtual ~AveragingKernel() = default;
  /// `coarse` is no more precise than `fine`.
  virtual void run(Reals fine, double scale, Reals coarse) const = 0;
};

/// Makes the kernels of one device. A plan's restrictions must come from the same back end.
class KernelFactory {
 public:
  virtual ~KernelFactory() = default;
  [[nodiscard]] virtual std::shared_ptr<const Restriction> restriction(const Space& space,
                                                                       const CellSet& cells) const = 0;
  [[nodiscard]] virtual std::unique_ptr<FormKernel> make(FormPlan plan) const = 0;
  [[nodiscard]] virtual std::unique_ptr<BilinearKernel> make(BilinearPlan plan) const = 0;
  [[nodiscard]] virtual std::unique_ptr<TransferKernel> make(TransferPlan plan) const = 0;
  [[nodiscard]] virtual std::unique_ptr<AveragingKernel> make(AveragingPlan plan) const = 0;
};

std::unique_ptr<KernelFactory> kernel_factory(const std::shared_ptr<Device>& device);

}  // namespace infem
