#include "device/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "device/gpu/gpu_device.hpp"

namespace infem {
namespace {

constexpr std::size_t vector_count = 12;
constexpr std::size_t x_count = 8;  // the last vectors are operands, and the first are results
constexpr std::size_t y_count = vector_count - x_count;
constexpr std::size_t band = 27;  // as in a first-order matrix on hexahedra

/// The same operands on any device. They are positive, so that no sum cancels.
class Operands {
 public:
  Operands(const std::shared_ptr<Device>& device, std::size_t size, Precision precision) : device_(device) {
    for (std::size_t i = 0; i < vector_count; ++i) {
      vectors_.push_back({buffers_.emplace_back(device, size * size_of(precision)).handle(), size, precision});
    }
    randomise(vector_count);
    std::vector<std::int32_t> backwards(size);
    for (std::size_t i = 0; i < size; ++i) backwards[i] = static_cast<std::int32_t>(size - 1 - i);
    permutation = upload(device, backwards);
    backwards.resize(size / 2);
    upper_half = upload(device, backwards);
    make_matrix(size / 8, size);
  }

  Reals operator[](std::size_t i) const { return vectors_[i]; }
  [[nodiscard]] std::span<const Reals> xs(std::size_t count) const { return std::span(vectors_).last(count); }
  [[nodiscard]] std::span<const Reals> ys(std::size_t count) const { return std::span(vectors_).first(count); }

  /// Gives the first `count` vectors their initial values.
  void randomise(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      if (vectors_[i].precision == Precision::float32) {
        randomise_as<float>(i);
      } else {
        randomise_as<double>(i);
      }
    }
  }

  /// `scalars`, then the first `count` vectors.
  [[nodiscard]] std::vector<double> results(std::size_t count) const {
    std::vector<double> all = scalars;
    for (const Reals& y : ys(count)) y.precision == Precision::float32 ? append<float>(y, all) : append<double>(y, all);
    return all;
  }

  Buffer permutation, upper_half;
  SparseRows matrix;
  std::vector<double> scalars;

 private:
  template <class T>
  void randomise_as(std::size_t index) {
    std::vector<T> values(vectors_[index].size);
    const std::uint64_t key = random_key(1, index);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(1 + random_uniform(key, i));
    device_->upload(values.data(), vectors_[index].handle, 0, values.size() * sizeof(T));
  }

  template <class T>
  void append(Reals y, std::vector<double>& all) const {
    std::vector<T> values(y.size);
    device_->download(y.handle, 0, y.size * sizeof(T), values.data());
    all.insert(all.end(), values.begin(), values.end());
  }

  void make_matrix(std::size_t rows, std::size_t size) {
    std::vector<std::int32_t> offsets(rows + 1);
    for (std::size_t row = 0; row <= rows; ++row) offsets[row] = static_cast<std::int32_t>(row * band);
    std::vector<std::int32_t> columns(rows * band);
    std::vector<double> values(columns.size());
    for (std::size_t k = 0; k < columns.size(); ++k) {
      columns[k] = static_cast<std::int32_t>((k / band + k % band) % size);
      values[k] = random_uniform(2, k) / band;
    }
    matrix = {rows, columns.size(), {}, upload(device_, offsets), upload(device_, columns), upload(device_, values)};
  }

  std::shared_ptr<Device> device_;
  std::vector<Buffer> buffers_;
  std::vector<Reals> vectors_;
};

struct Trial {
  const char* name;
  std::size_t written;  // how many vectors
  double reals;         // moved for each entry of a vector
  double other_bytes;   // likewise: indices, and values of the matrix
  void (*run)(Device& device, Operands& v);
};

template <std::size_t Xs, std::size_t Ys>
void run_inner_products(Device& device, Operands& v) {
  v.scalars.resize(Xs * Ys);
  device.inner_products(v.xs(Xs), v.ys(Ys), v.scalars);
}

template <std::size_t Ys>
void run_combinations(Device& device, Operands& v) {
  std::vector<double> weights(x_count * Ys);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = random_uniform(3, i);
  device.add_combinations(v.ys(Ys), v.xs(x_count), weights);
}

template <std::size_t Squares>
void run_step(Device& device, Operands& v) {
  v.scalars.resize(Squares);
  const CgStep step{v[0], v[4], v[1], v[5], 0.3, 0.6, false};
  device.take_steps({&step, 1}, v.scalars);
}

std::vector<Trial> trials(Precision precision) {
  std::vector<Trial> all = {
      {"fill", 1, 1, 0, [](Device& d, Operands& v) { d.fill(v[0], 0.3); }},
      {"assign", 1, 2, 0, [](Device& d, Operands& v) { d.assign(v[0], 0.3, v[4]); }},
      {"combine", 1, 3, 0, [](Device& d, Operands& v) { d.combine(v[0], 0.3, v[4], 0.6); }},
      {"multiply_entries", 1, 4, 0, [](Device& d, Operands& v) { d.multiply_entries(v[0], 0.3, v[4], v[5], 0.6); }},
      {"invert_entries", 1, 2, 0, [](Device& d, Operands& v) { d.invert_entries(v[0]); }},
      {"square_root_entries", 1, 2, 0, [](Device& d, Operands& v) { d.square_root_entries(v[0]); }},
      {"relax", 1, 6, 0, [](Device& d, Operands& v) { d.relax(v[0], false, v[4], 0.3, 0.6, v[5], v[6], v[7]); }},
      {"gather", 1, 2, 4, [](Device& d, Operands& v) { d.gather(v[0], v[4], v.permutation); }},
      {"zero_at", 1, 0.5, 2, [](Device& d, Operands& v) { d.zero_at(v[0], v.upper_half); }},
      {"multiply_sparse", 1, 3.0 / 8, (12.0 * band + 4) / 8,
       [](Device& d, Operands& v) { d.multiply_sparse(v[0], 0.3, v.matrix, v[4], 0.6); }},
      {"largest_magnitude", 0, 1, 0, [](Device& d, Operands& v) { v.scalars = {d.largest_magnitude(v[4])}; }},
      {"inner_products 1x1", 0, 2, 0, run_inner_products<1, 1>},
      {"inner_products 8x1", 0, x_count + 1, 0, run_inner_products<x_count, 1>},
      {"inner_products 8x4", 0, vector_count, 0, run_inner_products<x_count, y_count>},
      {"add_combinations 8x1", 1, x_count + 2, 0, run_combinations<1>},
      {"add_combinations 8x4", y_count, x_count + 2 * y_count, 0, run_combinations<y_count>},
  };
  if (precision == Precision::float32) return all;
  all.push_back({"CG's step", 2, 6, 0, run_step<0>});
  all.push_back({"CG's step with norms", 0, 6, 0, run_step<2>});  // last, since its vectors are not restored
  return all;
}

double tolerance_of(const Trial& trial, Precision precision) {
  constexpr double of_long_sums = 1e-13;  // they are summed in double in either precision
  if (trial.written == 0) return of_long_sums;
  return 16 * (precision == Precision::float32 ? std::numeric_limits<float>::epsilon()
                                               : std::numeric_limits<double>::epsilon());
}

void check_in(Precision precision, const std::shared_ptr<Device>& device, std::size_t size, DeviceCheck& check) {
  Operands found(device, size, precision);
  Operands expected(cpu_device(), size, precision);
  const auto real_bytes = static_cast<double>(size_of(precision));
  for (const Trial& trial : trials(precision)) {
    trial.run(*device, found);
    trial.run(*cpu_device(), expected);
    check.kernels.push_back(
        {.kernel = fmt::format("{} ({})", trial.name, precision == Precision::float32 ? "single" : "double"),
         .relative_error = relative_error(found.results(trial.written), expected.results(trial.written)),
         .tolerance = tolerance_of(trial, precision),
         .seconds = seconds_per_call(*device, [&] { trial.run(*device, found); }),
         .bytes = std::llround(static_cast<double>(size) * (trial.reals * real_bytes + trial.other_bytes))});
    for (Operands* operands : {&found, &expected}) {
      operands->randomise(trial.written);
      operands->scalars.clear();
    }
  }
}

double copy_bandwidth(const std::shared_ptr<Device>& device, std::size_t size) {
  const Buffer source(device, size * sizeof(double));
  const Buffer target(device, source.bytes());
  device->fill({source.handle(), size}, 1);
  const double seconds =
      seconds_per_call(*device, [&] { device->assign({target.handle(), size}, 1, {source.handle(), size}); });
  return 2 * static_cast<double>(source.bytes()) / seconds;
}

std::size_t default_size(const Device& device) {
  constexpr std::size_t bytes_of_an_entry = 256;  // with room for the matrix, the indices and scratch
  const auto* gpu = dynamic_cast<const GpuDevice*>(&device);
  const std::size_t size = std::size_t{1} << (gpu != nullptr && gpu->limits().is_card ? 24U : 21U);
  return std::clamp<std::size_t>(device.available_bytes() / bytes_of_an_entry, 1, size);
}

}  // namespace

DeviceCheck check_vector_kernels(const std::shared_ptr<Device>& device, std::size_t size) {
  if (size == 0) size = default_size(*device);
  DeviceCheck check{copy_bandwidth(device, 4 * size), {}};
  for (const Precision precision : {Precision::float64, Precision::float32}) check_in(precision, device, size, check);
  return check;
}

double seconds_per_call(Device& device, const std::function<void()>& work) {
  constexpr double long_enough = 0.02;
  constexpr int most_calls = 64;
  work();
  device.synchronize();
  for (int calls = 2;; calls *= 2) {
    const Stopwatch stopwatch;
    for (int call = 0; call < calls; ++call) work();
    device.synchronize();
    if (const double seconds = stopwatch.seconds(); seconds >= long_enough || calls == most_calls)
      return seconds / calls;
  }
}

double relative_error(std::span<const double> found, std::span<const double> expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (found.size() != expected.size()) return infinity;
  double difference = 0;
  double scale = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!std::isfinite(found[i]) || !std::isfinite(expected[i])) return infinity;
    difference = std::max(difference, std::abs(found[i] - expected[i]));
    scale = std::max(scale, std::abs(expected[i]));
  }
  return difference == 0 ? 0 : difference / scale;
}

}  // namespace infem
