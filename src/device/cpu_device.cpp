#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <type_traits>
#include <utility>

#include "device/cpu_loops.hpp"
#include "device/device.hpp"
#include "device/own_cpu.hpp"

namespace infem {
namespace {

using cpu::for_chunks;
using cpu::for_entries;

template <class Body>
void with_type(Reals x, const Body& body) {
  if (x.precision == Precision::float32) return body(static_cast<float*>(x.handle));
  body(static_cast<double*>(x.handle));
}

template <class Body>
void with_types(Reals x, Reals y, const Body& body) {
  with_type(x, [&](auto* first) { with_type(y, [&](auto* second) { body(first, second); }); });
}

template <class T>
const T* as(Reals x) {
  return static_cast<const T*>(x.handle);
}

const std::int32_t* as_indices(const Buffer& buffer) { return static_cast<const std::int32_t*>(buffer.handle()); }

/// Independent partial sums hide the latency of the additions, and fix their order for every instruction set.
template <class T>
double partial_dot(const T* x, const T* y, std::size_t size) {
  constexpr std::size_t ways = 32;
  std::array<double, ways> sums{};
  std::size_t i = 0;
  for (; i + ways <= size; i += ways) {
#pragma omp simd
    for (std::size_t way = 0; way < ways; ++way) sums[way] += static_cast<double>(x[i + way]) * y[i + way];
  }
  for (; i < size; ++i) sums[i % ways] += static_cast<double>(x[i]) * y[i];
  for (std::size_t half = ways / 2; half > 0; half /= 2) {
    for (std::size_t way = 0; way < half; ++way) sums[way] += sums[way + half];
  }
  return sums[0];
}

/// `partial` is [chunk][result].
void sum_chunks(const std::vector<double>& partial, std::span<double> results) {
  std::ranges::fill(results, 0.0);
  for (std::size_t first = 0; first < partial.size(); first += results.size()) {
    for (std::size_t i = 0; i < results.size(); ++i) results[i] += partial[first + i];
  }
}

void step_entries(const CgStep step, std::size_t begin, std::size_t end) {
  auto* x = static_cast<double*>(step.x.handle);
  auto* residual = static_cast<double*>(step.residual.handle);
  const auto* direction = as<double>(step.direction);
  const auto* image = as<double>(step.image);
  if (step.x_is_zero) std::fill(x + begin, x + end, 0.0);
#pragma omp simd
  for (std::size_t i = begin; i < end; ++i) {
    x[i] += step.x_step * direction[i];
    residual[i] += step.residual_step * image[i];
  }
  if (auto* rounded = static_cast<float*>(step.rounded.handle)) {
#pragma omp simd
    for (std::size_t i = begin; i < end; ++i) rounded[i] = static_cast<float>(residual[i]);
  }
}

class CpuDevice final : public Device {
 public:
  ~CpuDevice() override { release_spare_blocks(); }

  [[nodiscard]] std::string backend() const override { return "cpu"; }

  [[nodiscard]] std::string description() const override {
    std::ifstream info("/proc/cpuinfo");
    std::string model = "CPU";
    for (std::string line; std::getline(info, line);) {
      if (const auto colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos) {
        model = line.substr(colon + 2);
        break;
      }
    }
    return fmt::format("{} ({})", model, name_of(instruction_set()));
  }

  void upload(const void* host, void* handle, std::size_t offset_bytes, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(static_cast<std::byte*>(handle) + offset_bytes, host, bytes);
  }

  void download(void* handle, std::size_t offset_bytes, std::size_t bytes, void* host) override {
    if (bytes > 0) std::memcpy(host, static_cast<std::byte*>(handle) + offset_bytes, bytes);
  }

  void synchronize() override {}

  void fill(Reals y, double value) override {
    with_type(y, [&]<class T>(T* out) { for_entries(y.size, [=](std::size_t i) { out[i] = static_cast<T>(value); }); });
  }

  void assign(Reals y, double a, Reals x) override {
    with_types(y, x, [&]<class Y, class X>(Y* out, X* in) {
      const auto factor = static_cast<std::common_type_t<X, Y>>(a);
      for_entries(y.size, [=](std::size_t i) { out[i] = static_cast<Y>(factor * in[i]); });
    });
  }

  void combine(Reals y, double a, Reals x, double b) override {
    with_types(y, x, [&]<class Y, class X>(Y* out, X* in) {
      using Wide = std::common_type_t<X, Y>;
      for_entries(y.size, [=](std::size_t i) { out[i] = static_cast<Y>(Wide(a) * in[i] + Wide(b) * out[i]); });
    });
  }

  void multiply_entries(Reals y, double a, Reals u, Reals v, double b) override {
    with_type(y, [&]<class T>(T* out) {
      const T* left = as<T>(u);
      const T* right = as<T>(v);
      if (b == 0) return for_entries(y.size, [=](std::size_t i) { out[i] = T(a) * left[i] * right[i]; });
      for_entries(y.size, [=](std::size_t i) { out[i] = T(a) * left[i] * right[i] + T(b) * out[i]; });
    });
  }

  void invert_entries(Reals y) override {
    with_type(y, [&]<class T>(T* out) {
      for_entries(y.size, [=](std::size_t i) { out[i] = out[i] == 0 ? T(0) : 1 / out[i]; });
    });
  }

  void square_root_entries(Reals y) override {
    with_type(y, [&](auto* out) { for_entries(y.size, [=](std::size_t i) { out[i] = std::sqrt(std::abs(out[i])); }); });
  }

  double largest_magnitude(Reals x) override {
    std::vector<double> partial(cpu::chunk_count(x.size) + 1, 0.0);
    with_type(x, [&]<class T>(T* in) {
      for_chunks(x.size, [&](std::size_t begin, std::size_t end) {
        T largest = 0;
        T poison = 0;  // NaN as soon as an entry is not finite
#pragma omp simd reduction(max : largest) reduction(+ : poison)
        for (std::size_t i = begin; i < end; ++i) {
          largest = std::max(largest, std::abs(in[i]));
          poison += in[i] * 0;
        }
        partial[begin / cpu::chunk_size] = std::isnan(poison) ? std::numeric_limits<double>::infinity() : largest;
      });
    });
    return std::ranges::max(partial);
  }

  void inner_products(std::span<const Reals> xs, std::span<const Reals> ys, std::span<double> products) override {
    if (products.empty()) return;
    const std::size_t size = xs.front().size;
    std::vector<double> partial(cpu::chunk_count(size) * products.size());  // [chunk][x][y]
    with_type(xs.front(), [&]<class T>(T* /*type*/) {
      const auto chunk = [&](std::size_t begin, std::size_t end) {
        double* sum = &partial[begin / cpu::chunk_size * products.size()];
        for (const Reals& x : xs) {
          for (const Reals& y : ys) *sum++ = partial_dot(as<T>(x) + begin, as<T>(y) + begin, end - begin);
        }
      };
      for_chunks(size, chunk, products.size());
    });
    sum_chunks(partial, products);
  }

  void paired_products(std::span<const Reals> xs, std::span<const Reals> ys, std::span<double> products) override {
    for (std::size_t i = 0; i < xs.size(); ++i) inner_products({&xs[i], 1}, {&ys[i], 1}, {&products[i], 1});
  }

  void take_steps(std::span<const CgStep> steps, std::span<double> squares) override {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const CgStep& step = steps[i];
      std::vector<double> partial(squares.empty() ? 0 : 2 * cpu::chunk_count(step.x.size));
      const auto chunk = [&](std::size_t begin, std::size_t end) {
        const double* residual = as<double>(step.residual) + begin;
        const std::size_t first = 2 * (begin / cpu::chunk_size);
        if (!partial.empty()) partial[first] = partial_dot(residual, residual, end - begin);
        step_entries(step, begin, end);
        if (!partial.empty()) partial[first + 1] = partial_dot(residual, residual, end - begin);
      };
      for_chunks(step.x.size, chunk);
      if (!squares.empty()) sum_chunks(partial, squares.subspan(2 * i, 2));
    }
  }

  void add_combinations(std::span<const Reals> ys, std::span<const Reals> xs,
                        std::span<const double> weights) override {
    if (weights.empty()) return;
    with_type(ys.front(), [&]<class T>(T* /*type*/) {
      const auto chunk = [&](std::size_t begin, std::size_t end) {
        for (std::size_t j = 0; j < ys.size(); ++j) {
          T* out = static_cast<T*>(ys[j].handle);
          for (std::size_t i = 0; i < xs.size(); ++i) {
            const T* in = as<T>(xs[i]);
            const auto weight = static_cast<T>(weights[i * ys.size() + j]);
#pragma omp simd
            for (std::size_t entry = begin; entry < end; ++entry) out[entry] += weight * in[entry];
          }
        }
      };
      for_chunks(ys.front().size, chunk, weights.size());
    });
  }

  void relax(Reals previous, bool previous_is_zero, Reals x, double momentum, double step, Reals inverse_diagonal,
             Reals b, Reals product) override {
    with_type(previous, [&]<class T>(T* out) {
      const T* current = as<T>(x);
      const auto correction = [step, scale = as<T>(inverse_diagonal), load = as<T>(b), applied = as<T>(product)](
                                  std::size_t i) { return T(step) * scale[i] * (load[i] - applied[i]); };
      if (previous_is_zero) {
        return for_entries(x.size, [=](std::size_t i) { out[i] = T(1 + momentum) * current[i] + correction(i); });
      }
      for_entries(x.size,
                  [=](std::size_t i) { out[i] = current[i] + T(momentum) * (current[i] - out[i]) + correction(i); });
    });
  }

  void gather(Reals y, Reals x, const Buffer& indices) override {
    with_type(y, [&]<class T>(T* out) {
      for_entries(y.size, [out, in = as<T>(x), from = as_indices(indices)](std::size_t i) { out[i] = in[from[i]]; });
    });
  }

  void zero_at(Reals y, const Buffer& indices) override {
    with_type(y, [&]<class T>(T* out) {
      for_entries(indices.bytes() / sizeof(std::int32_t),
                  [out, at = as_indices(indices)](std::size_t i) { out[at[i]] = 0; });
    });
  }

  void multiply_sparse(Reals y, double a, const SparseRows& matrix, Reals x, double b) override {
    if (matrix.row_count == 0) return;
    const std::int32_t* rows = as_indices(matrix.rows);
    const std::int32_t* offsets = as_indices(matrix.offsets);
    const std::int32_t* columns = as_indices(matrix.columns);
    const auto* values = static_cast<const double*>(matrix.values.handle());
    with_types(y, x, [&]<class Y, class X>(Y* out, X* in) {
      const auto term = [=](std::int32_t k) { return (values != nullptr ? values[k] : 1.0) * in[columns[k]]; };
      const auto chunk = [=](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
          double even = 0;
          double odd = 0;
          std::int32_t k = offsets[i];
          for (; k + 1 < offsets[i + 1]; k += 2) {
            even += term(k);
            odd += term(k + 1);
          }
          if (k < offsets[i + 1]) even += term(k);
          Y& result = out[rows != nullptr ? rows[i] : i];
          result = static_cast<Y>(b == 0 ? a * (even + odd) : a * (even + odd) + b * result);
        }
      };
      for_chunks(matrix.row_count, chunk, 1 + 2 * matrix.entry_count / matrix.row_count);
    });
  }

 private:
  void* allocate(std::size_t bytes) override {
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t page = 4096;
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const std::size_t alignment = bytes < huge_page ? cache_line : page;
    void* block = nullptr;
    if (posix_memalign(&block, alignment, bytes) != 0) return nullptr;
    if (bytes >= huge_page) madvise(block, bytes, MADV_HUGEPAGE);  // first touch is then far cheaper
    return block;
  }

  void deallocate(void* handle, std::size_t /*bytes*/) noexcept override { std::free(handle); }

  [[nodiscard]] std::string out_of_memory_message(std::size_t bytes) const override {
    return fmt::format("the host has no memory for {} MiB more, with {} MiB in use; use a coarser mesh or more nodes",
                       bytes >> 20U, held_bytes() >> 20U);
  }
};

const std::shared_ptr<Device>*& device_of_thread() {
  thread_local const std::shared_ptr<Device>* device = nullptr;
  return device;
}

}  // namespace

std::shared_ptr<Device> make_cpu_device() { return std::make_shared<CpuDevice>(); }

std::shared_ptr<Device> cpu_device() {
  static const std::shared_ptr<Device> of_process = make_cpu_device();
  return device_of_thread() != nullptr ? *device_of_thread() : of_process;
}

CpuDeviceScope::CpuDeviceScope(std::shared_ptr<Device> device)
    : device_(std::move(device)), outer_(std::exchange(device_of_thread(), &device_)) {}

CpuDeviceScope::~CpuDeviceScope() { device_of_thread() = outer_; }

}  // namespace infem
