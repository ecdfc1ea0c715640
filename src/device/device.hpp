#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace infem {

enum class Precision : std::uint8_t { float32, float64 };

constexpr std::size_t size_of(Precision precision) { return precision == Precision::float32 ? 4 : 8; }

class Device;

/// Owns uninitialised memory on a device, and keeps that device alive.
class Buffer {
 public:
  Buffer() = default;
  /// Throws ResourceError when the memory runs out.
  Buffer(std::shared_ptr<Device> device, std::size_t bytes);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  /// A pointer on the CPU, the driver's handle elsewhere; null if the buffer is empty.
  [[nodiscard]] void* handle() const { return handle_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<Device> device_;
  void* handle_ = nullptr;
  std::size_t bytes_ = 0;
};

/// The first `size` reals of a buffer, borrowed.
struct Reals {
  void* handle = nullptr;
  std::size_t size = 0;
  Precision precision = Precision::float64;
};

/// A sparse matrix by compressed rows, in device memory.
struct SparseRows {
  std::size_t row_count = 0;
  std::size_t entry_count = 0;
  Buffer rows;     ///< int32 [row_count]: the rows that have entries; empty if every row is listed
  Buffer offsets;  ///< int32 [row_count + 1]
  Buffer columns;  ///< int32 [entry_count]
  Buffer values;   ///< double [entry_count]; empty if all are 1
};

/// A step of CG, in double: x += x_step direction, and residual += residual_step image.
struct CgStep {
  Reals x, direction, residual, image;
  double x_step, residual_step;
  bool x_is_zero;   ///< then x is not read
  Reals rounded{};  ///< if given, it gets the new residual in single precision
};

/// What a device has done since it was opened.
struct DeviceCounters {
  std::int64_t launches = 0;
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t peak_bytes = 0;
};

/// Memory and the vector kernels of one rank's hardware. Work runs in the order of the calls; only `synchronize` and
/// the calls that give numbers to the host wait for it, once each. Nothing here communicates. The arrays of one call
/// have one size and precision unless it says otherwise. Results never depend on the scheduling of threads.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// "cpu", "cuda" or "opencl".
  [[nodiscard]] virtual std::string backend() const = 0;
  /// The hardware, in words.
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] const DeviceCounters& counters() const { return counters_; }
  /// What new buffers may still take within the budget, so that work can be planned to fit. The CPU has no budget.
  [[nodiscard]] std::size_t available_bytes() const { return budget_bytes() - (held_bytes_ - spare_bytes_); }
  [[nodiscard]] virtual std::size_t budget_bytes() const { return std::numeric_limits<std::size_t>::max(); }

  /// `host` may be reused as soon as this returns.
  virtual void upload(const void* host, void* handle, std::size_t offset_bytes, std::size_t bytes) = 0;
  virtual void download(void* handle, std::size_t offset_bytes, std::size_t bytes, void* host) = 0;
  virtual void synchronize() = 0;

  virtual void fill(Reals y, double value) = 0;
  /// y = a x; the precisions may differ, and x may be y.
  virtual void assign(Reals y, double a, Reals x) = 0;
  /// y = a x + b y; the precisions may differ.
  virtual void combine(Reals y, double a, Reals x, double b) = 0;
  /// y = a u v + b y, entry by entry; y is not read if b is 0, and may be u or v.
  virtual void multiply_entries(Reals y, double a, Reals u, Reals v, double b) = 0;
  /// y = 1 / y, and 0 where y is 0.
  virtual void invert_entries(Reals y) = 0;
  /// y = sqrt(|y|)
  virtual void square_root_entries(Reals y) = 0;
  /// The largest |x|; infinity if some entry is not finite.
  virtual double largest_magnitude(Reals x) = 0;
  /// products[i * ys.size() + j] = xs[i] . ys[j], summed in double.
  virtual void inner_products(std::span<const Reals> xs, std::span<const Reals> ys, std::span<double> products) = 0;
  /// products[i] = xs[i] . ys[i], each with the bits that `inner_products` gives it alone.
  virtual void paired_products(std::span<const Reals> xs, std::span<const Reals> ys, std::span<double> products) = 0;
  /// Each in one pass. Unless it is empty, `squares` gets each residual's squared norm before and after its step.
  virtual void take_steps(std::span<const CgStep> steps, std::span<double> squares) = 0;
  /// ys[j] += sum over i of weights[i * ys.size() + j] xs[i]; no y is among the xs.
  virtual void add_combinations(std::span<const Reals> ys, std::span<const Reals> xs,
                                std::span<const double> weights) = 0;
  /// One step of a three-term recurrence, written over the older iterate:
  /// previous = x + momentum (x - previous) + step inverse_diagonal (b - product).
  /// With `previous_is_zero`, `previous` is not read.
  virtual void relax(Reals previous, bool previous_is_zero, Reals x, double momentum, double step,
                     Reals inverse_diagonal, Reals b, Reals product) = 0;

  /// y[i] = x[indices[i]] for i below y.size; indices are int32.
  virtual void gather(Reals y, Reals x, const Buffer& indices) = 0;
  /// y[i] = 0 for every int32 i in `indices`.
  virtual void zero_at(Reals y, const Buffer& indices) = 0;
  /// y = a A x + b y on the listed rows, summed in double; y is not read if b is 0. The precisions may differ.
  virtual void multiply_sparse(Reals y, double a, const SparseRows& matrix, Reals x, double b) = 0;

 protected:
  /// Returns null when the memory runs out.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* handle, std::size_t bytes) noexcept = 0;
  /// The message of the ResourceError for a request that `allocate` refused.
  [[nodiscard]] virtual std::string out_of_memory_message(std::size_t bytes) const = 0;
  /// Frees the blocks kept for reuse. A back end's destructor must call it.
  void release_spare_blocks() noexcept;
  /// In use or kept for reuse.
  [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }

  DeviceCounters counters_;

 private:
  friend class Buffer;
  void* acquire(std::size_t bytes);
  void recycle(void* handle, std::size_t bytes) noexcept;

  // Freed blocks are kept for the next request of their size, so work vectors cost nothing to make.
  std::multimap<std::size_t, void*> spare_blocks_;
  std::size_t spare_bytes_ = 0;
  std::size_t held_bytes_ = 0;
};

/// This process's CPU.
std::shared_ptr<Device> cpu_device();

/// Waits for the device.
std::vector<double> download(Device& device, Reals x);

template <class T>
Buffer upload(const std::shared_ptr<Device>& device, const std::vector<T>& values) {
  Buffer buffer(device, values.size() * sizeof(T));
  if (!values.empty()) device->upload(values.data(), buffer.handle(), 0, buffer.bytes());
  return buffer;
}

}  // namespace infem
