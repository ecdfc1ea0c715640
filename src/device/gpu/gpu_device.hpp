#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "device/device.hpp"
#include "device/gpu/kernel.hpp"

namespace infem {

/// A device behind CUDA or OpenCL, which compiles kernels at run time. Find out whether a device is one with
/// `dynamic_cast`; `open_placement` opens them. One thread at a time may use it.
class GpuDevice : public Device, public std::enable_shared_from_this<GpuDevice> {
 public:
  [[nodiscard]] virtual const GpuLimits& limits() const = 0;

  /// How many cells an element kernel works on at a time; 0 fits that to the memory. Set it before the first one runs.
  void set_chunk_cells(std::size_t cells) { chunk_cells_ = cells; }
  [[nodiscard]] std::size_t chunk_cells() const { return chunk_cells_; }

  /// The kernel `name` of `source`, which is written with the macros of kernels/prelude.cl and includes no header.
  /// A source is compiled once and then found in memory or on disk; finding it hashes the text, so keep the result.
  /// Throws ResourceError with the compiler's log if it does not compile.
  virtual Kernel kernel(std::string_view source, const std::string& name) = 0;

  /// Queues `kernel` and returns at once. A grid without blocks does nothing.
  virtual void launch(Kernel kernel, const LaunchShape& shape, std::span<const KernelArgument> arguments) = 0;
  void launch(Kernel kernel, const LaunchShape& shape, std::initializer_list<KernelArgument> arguments) {
    launch(kernel, shape, std::span(arguments.begin(), arguments.size()));
  }

  void fill(Reals y, double value) final;
  void assign(Reals y, double a, Reals x) final;
  void combine(Reals y, double a, Reals x, double b) final;
  void multiply_entries(Reals y, double a, Reals u, Reals v, double b) final;
  void invert_entries(Reals y) final;
  void square_root_entries(Reals y) final;
  double largest_magnitude(Reals x) final;
  void inner_products(std::span<const Reals> xs, std::span<const Reals> ys, std::span<double> products) final;
  void paired_products(std::span<const Reals> xs, std::span<const Reals> ys, std::span<double> products) final;
  void take_steps(std::span<const CgStep> steps, std::span<double> squares) final;
  void add_combinations(std::span<const Reals> ys, std::span<const Reals> xs, std::span<const double> weights) final;
  void relax(Reals previous, bool previous_is_zero, Reals x, double momentum, double step, Reals inverse_diagonal,
             Reals b, Reals product) final;
  void gather(Reals y, Reals x, const Buffer& indices) final;
  void zero_at(Reals y, const Buffer& indices) final;
  void multiply_sparse(Reals y, double a, const SparseRows& matrix, Reals x, double b) final;
  /// y = A x and its update, in one launch.
  void multiply_and_update(Reals y, const SparseRows& matrix, Reals x, const EntryUpdate& update);

 private:
  /// `stem` is a literal.
  Kernel vector_kernel(const std::string& source, std::string_view stem, Precision result, Precision operand);
  /// Launches a kernel over `y`, with its size and itself before `arguments`.
  template <class... Arguments>
  void launch_entrywise(std::string_view stem, Reals y, Precision operand, const Arguments&... arguments);
  void launch_sparse(Reals y, double a, const SparseRows& matrix, Reals x, double b, const EntryUpdate& update);
  /// results[first + i] = the sum, or the largest, of row i of `partials`, which is [count][parts].
  void finish_reduction(const Buffer& partials, std::size_t count, std::size_t parts, bool take_largest,
                        const Buffer& results, std::size_t first);
  /// The same with all the results, which it waits for.
  void download_reduction(const Buffer& partials, std::size_t parts, bool take_largest, std::span<double> results);

  std::map<std::tuple<std::string_view, Precision, Precision>, Kernel> vector_kernels_;
  Kernel finish_reduction_, take_step_;
  std::size_t chunk_cells_ = 0;
};

}  // namespace infem
