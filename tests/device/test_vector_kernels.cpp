#include <cmath>
#include <functional>
#include <limits>

#include "device/check.hpp"
#include "device/instruction_set.hpp"
#include "support.hpp"

using namespace infem;
using namespace infem::testing;

namespace {

using DevicePointer = std::shared_ptr<Device>;
constexpr std::array precisions = {Precision::float32, Precision::float64};
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Reals on a device with their values on the host. One more entry behind them must never change.
class Array {
 public:
  Array(const DevicePointer& device, std::vector<double> values, Precision precision)
      : device_(device), values_(std::move(values)), precision_(precision) {
    std::vector<double> guarded = values_;
    guarded.push_back(guard);
    buffer_ = precision == Precision::float64 ? upload(device, guarded)
                                              : upload(device, std::vector<float>(guarded.begin(), guarded.end()));
  }

  operator Reals() const { return {buffer_.handle(), values_.size(), precision_}; }
  /// The value that it was made with.
  double operator[](std::size_t i) const { return values_[i]; }

  void check(const std::function<double(std::size_t)>& formula, double roundings = 4) const {
    std::vector<double> expected(values_.size());
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = formula(i);
    std::vector<double> found = read();
    CHECK(found.back() == guard);
    found.pop_back();
    CHECK(relative_error(found, expected) <= roundings * (precision_ == Precision::float32 ? 0x1p-23 : 0x1p-52));
  }

 private:
  [[nodiscard]] std::vector<double> read() const {
    if (precision_ == Precision::float64) return download<double>(*device_, buffer_);
    const auto singles = download<float>(*device_, buffer_);
    return {singles.begin(), singles.end()};
  }

  static constexpr double guard = 12345;
  DevicePointer device_;
  std::vector<double> values_;
  Precision precision_;
  Buffer buffer_;
};

struct Setting {
  DevicePointer device;
  std::size_t size;
  Precision precision;
  std::uint64_t key = 0;

  /// Magnitudes from 1 to 2, of either sign.
  std::vector<double> values(Precision rounded_to) {
    std::vector<double> result(size);
    key = random_key(key, size);
    for (std::size_t i = 0; i < size; ++i) {
      const double value = 2 * random_uniform(key, i) - 1;
      result[i] = value + std::copysign(1, value);
      if (rounded_to == Precision::float32) result[i] = static_cast<float>(result[i]);
    }
    return result;
  }
  Array random(Precision other) { return {device, values(other), other}; }
  Array random() { return random(precision); }
  [[nodiscard]] Array poisoned() const { return {device, std::vector(size, not_a_number), precision}; }

  std::vector<Array> list(std::size_t count) {
    std::vector<Array> arrays;
    arrays.reserve(count);
    while (arrays.size() < count) arrays.push_back(random());
    return arrays;
  }
};

std::vector<Reals> reals_of(const std::vector<Array>& arrays) { return {arrays.begin(), arrays.end()}; }

void in_each_setting(const std::vector<std::size_t>& sizes, const std::function<void(Setting&, Device&)>& test) {
  const auto run_on = [&](const DevicePointer& device) {
    for (const Precision precision : precisions) {
      for (const std::size_t size : sizes) {
        INFO(device->description(), ", ", size, " entries of ", size_of(precision), " bytes");
        Setting setting{device, size, precision};
        test(setting, *device);
      }
    }
  };
  for (const auto set : {InstructionSet::portable, InstructionSet::avx2, InstructionSet::avx512}) {
    if (set > widest_instruction_set()) break;
    use_instruction_set(set);
    run_on(cpu_device());
  }
  run_on(opencl_device());
}

const std::vector<std::size_t> odd_sizes = {0, 1, 255, 1024, 1025, 40'003};
const std::vector<std::pair<std::size_t, std::size_t>> list_lengths = {{0, 2},  {2, 0}, {1, 1},   {3, 1}, {1, 9},
                                                                       {33, 1}, {5, 6}, {35, 10}, {9, 34}};

double exact_dot(const Array& x, const Array& y, std::size_t size) {
  long double sum = 0;
  for (std::size_t k = 0; k < size; ++k) sum += static_cast<long double>(x[k]) * y[k];
  return static_cast<double>(sum);
}

/// Rows of random lengths around `mean`, some empty.
struct HostMatrix {
  HostMatrix(std::size_t size, std::size_t mean, bool every_row, bool ones) : dense_rows(size) {
    for (std::size_t row = 0; row < size; ++row) {
      if (!every_row && row % 3 != 0) continue;
      if (!every_row) rows.push_back(static_cast<std::int32_t>(row));
      dense_rows[row].emplace();
      for (std::size_t k = random_key(mean, row) % (2 * mean + 1); k > 0; --k) {
        columns.push_back(static_cast<std::int32_t>(random_key(row, k) % size));
        if (!ones) values.push_back(random_uniform(k, row));
        dense_rows[row]->emplace_back(columns.back(), ones ? 1 : values.back());
      }
      offsets.push_back(static_cast<std::int32_t>(columns.size()));
    }
  }

  [[nodiscard]] SparseRows on(const DevicePointer& device) const {
    return {offsets.size() - 1,      columns.size(),          upload(device, rows),
            upload(device, offsets), upload(device, columns), upload(device, values)};
  }

  std::vector<std::optional<std::vector<std::pair<std::size_t, double>>>> dense_rows;
  std::vector<std::int32_t> rows, offsets = {0}, columns;
  std::vector<double> values;
};

void check_sparse_product(Setting& s, const HostMatrix& matrix, const Array& y, const Array& x, double b) {
  s.device->multiply_sparse(y, 0.3, matrix.on(s.device), x, b);
  y.check(
      [&](std::size_t i) {
        if (!matrix.dense_rows[i]) return y[i];
        long double sum = 0;
        for (const auto& [column, value] : *matrix.dense_rows[i]) sum += value * x[column];
        return 0.3 * static_cast<double>(sum) + (b == 0 ? 0 : b * y[i]);
      },
      s.precision == Precision::float32 ? 1 : 32);
}

}  // namespace

TEST_CASE("fill, assign and combine, across precisions too") {
  in_each_setting(odd_sizes, [](Setting& s, Device& device) {
    Array y = s.poisoned();
    device.fill(y, 0.1);
    y.check([](std::size_t) { return 0.1; });
    y = s.random();
    device.assign(y, -0.3, y);
    y.check([&](std::size_t i) { return -0.3 * y[i]; });
    for (const Precision other : precisions) {
      const Array x = s.random(other);
      y = s.poisoned();
      device.assign(y, 0.3, x);
      y.check([&](std::size_t i) { return 0.3 * x[i]; });
      y = s.random();
      device.combine(y, 0.1, x, -0.7);
      y.check([&](std::size_t i) { return 0.1 * x[i] - 0.7 * y[i]; });
    }
  });
}

TEST_CASE("products and inverses of entries") {
  in_each_setting(odd_sizes, [](Setting& s, Device& device) {
    const Array u = s.random();
    const Array v = s.random();
    const Array y = s.poisoned();
    device.multiply_entries(y, 0.3, u, v, 0);
    y.check([&](std::size_t i) { return 0.3 * u[i] * v[i]; });
    device.multiply_entries(u, 0.1, u, v, 0.7);
    u.check([&](std::size_t i) { return 0.1 * u[i] * v[i] + 0.7 * u[i]; });

    std::vector<double> values = s.values(s.precision);
    for (std::size_t i = 3; i < s.size; i += 7) values[i] = 0;
    const Array diagonal(s.device, values, s.precision);
    device.invert_entries(diagonal);
    diagonal.check([&](std::size_t i) { return values[i] == 0 ? 0 : 1 / values[i]; });
    const Array roots(s.device, values, s.precision);
    device.square_root_entries(roots);
    roots.check([&](std::size_t i) { return std::sqrt(std::abs(values[i])); });
  });
}

TEST_CASE("a step of the three-term recurrence") {
  in_each_setting(odd_sizes, [](Setting& s, Device& device) {
    const std::vector<Array> v = s.list(4);
    for (const bool is_zero : {false, true}) {
      const Array previous = is_zero ? s.poisoned() : s.random();
      device.relax(previous, is_zero, v[0], 0.3, 0.05, v[1], v[2], v[3]);
      previous.check([&](std::size_t i) {
        return v[0][i] + 0.3 * (v[0][i] - (is_zero ? 0 : previous[i])) + 0.05 * v[1][i] * (v[2][i] - v[3][i]);
      });
    }
  });
}

TEST_CASE("gathering and zeroing by index") {
  in_each_setting(odd_sizes, [](Setting& s, Device& device) {
    std::vector<std::int32_t> indices(s.size);
    for (std::size_t i = 0; i < s.size; ++i) indices[i] = static_cast<std::int32_t>(random_key(5, i) % s.size);
    const Array x = s.random();
    const Array y = s.poisoned();
    device.gather(y, x, upload(s.device, indices));
    y.check([&](std::size_t i) { return x[indices[i]]; }, 0);

    indices.resize(s.size / 2);
    std::vector<bool> zeroed(s.size);
    for (const std::int32_t i : indices) zeroed[i] = true;
    device.zero_at(x, upload(s.device, indices));
    x.check([&](std::size_t i) { return zeroed[i] ? 0 : x[i]; }, 0);
  });
}

TEST_CASE("the largest magnitude is found anywhere, and so is an entry that is not finite") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  in_each_setting(odd_sizes, [](Setting& s, Device& device) {
    if (s.size == 0) {
      CHECK(device.largest_magnitude(s.random()) == 0);
      return;
    }
    for (const std::size_t at : {std::size_t{0}, s.size / 2, s.size - 1}) {
      for (const double value : {-3.0, not_a_number, -infinity}) {
        std::vector<double> values = s.values(s.precision);
        values[at] = value;
        CHECK(device.largest_magnitude(Array(s.device, values, s.precision)) == (value == -3 ? 3 : infinity));
      }
    }
  });
}

TEST_CASE("inner products of lists of any length are summed in double") {
  in_each_setting({0, 1, 2051}, [](Setting& s, Device& device) {
    for (const auto& [x_count, y_count] : list_lengths) {
      const std::vector<Array> xs = s.list(x_count);
      const std::vector<Array> ys = s.list(y_count);
      std::vector<double> expected;
      for (const Array& x : xs) {
        for (const Array& y : ys) expected.push_back(exact_dot(x, y, s.size));
      }
      std::vector<double> products(expected.size(), not_a_number);
      device.inner_products(reals_of(xs), reals_of(ys), products);
      CHECK(relative_error(products, expected) < 1e-13);
    }
  });
}

TEST_CASE("products of pairs have the bits of single inner products") {
  in_each_setting(odd_sizes, [](Setting& s, Device& device) {
    const std::vector<Array> xs = s.list(3);
    const std::vector<Array> ys = s.list(3);
    std::vector<double> products(xs.size(), not_a_number);
    device.paired_products(reals_of(xs), reals_of(ys), products);
    for (std::size_t i = 0; i < xs.size(); ++i) {
      double alone = not_a_number;
      device.inner_products(std::array<Reals, 1>{xs[i]}, std::array<Reals, 1>{ys[i]}, {&alone, 1});
      CHECK(products[i] == alone);
    }
  });
}

TEST_CASE("steps of CG, with their norms and a rounded residual") {
  in_each_setting(odd_sizes, [](Setting& s, Device& device) {
    if (s.precision != Precision::float64) return;
    const Array first_x = s.poisoned(), x = s.random(), direction = s.random(), image = s.random();
    const Array rounded = s.random(Precision::float32);
    const std::vector<Array> residuals = s.list(2);
    const std::array<CgStep, 2> steps = {{{first_x, direction, residuals[0], image, 0.3, -0.2, true},
                                          {x, direction, residuals[1], image, 0.4, -0.2, false, rounded}}};
    std::vector<double> squares(4, not_a_number), expected;
    device.take_steps(steps, squares);
    first_x.check([&](std::size_t i) { return 0.3 * direction[i]; });
    x.check([&](std::size_t i) { return x[i] + 0.4 * direction[i]; });
    rounded.check([&](std::size_t i) { return residuals[1][i] - 0.2 * image[i]; });
    for (const Array& r : residuals) {
      r.check([&](std::size_t i) { return r[i] - 0.2 * image[i]; });
      expected.push_back(exact_dot(r, r, s.size));
      expected.push_back(expected.back() - 0.4 * exact_dot(r, image, s.size) + 0.04 * exact_dot(image, image, s.size));
    }
    CHECK(relative_error(squares, expected) < 1e-13);
  });
}

TEST_CASE("reductions longer than their grid repeat to the bit") {
  in_each_setting({1'100'003}, [](Setting& s, Device& device) {
    std::vector<double> values = s.values(s.precision);
    values.back() = 5;
    const Array x(s.device, values, s.precision);
    const std::array<Reals, 1> list = {x};
    std::array<double, 2> sums{};
    for (double& sum : sums) device.inner_products(list, list, {&sum, 1});
    CHECK(sums[0] == doctest::Approx(exact_dot(x, x, s.size)).epsilon(1e-14));
    CHECK(sums[0] == sums[1]);
    CHECK(device.largest_magnitude(x) == 5);
  });
}

TEST_CASE("combinations of lists of any length") {
  in_each_setting({0, 1, 2051}, [](Setting& s, Device& device) {
    for (const auto& [x_count, y_count] : list_lengths) {
      const std::vector<Array> xs = s.list(x_count);
      const std::vector<Array> ys = s.list(y_count);
      std::vector<double> weights(x_count * y_count);
      for (std::size_t k = 0; k < weights.size(); ++k) weights[k] = random_uniform(6, k) / 20;
      device.add_combinations(reals_of(ys), reals_of(xs), weights);
      for (std::size_t j = 0; j < ys.size(); ++j) {
        const auto formula = [&](std::size_t entry) {
          long double sum = ys[j][entry];
          for (std::size_t i = 0; i < xs.size(); ++i) sum += weights[i * ys.size() + j] * xs[i][entry];
          return static_cast<double>(sum);
        };
        ys[j].check(formula, 16);
      }
    }
  });
}

TEST_CASE("sparse products with short and long rows, listed rows and implied ones") {
  in_each_setting({0, 301}, [](Setting& s, Device& /*device*/) {
    for (const std::size_t mean : {0, 2, 8, 27, 250}) {
      for (const Precision other : precisions) {
        check_sparse_product(s, HostMatrix(s.size, mean, true, false), s.poisoned(), s.random(other), 0);
        check_sparse_product(s, HostMatrix(s.size, mean, false, true), s.random(), s.random(other), -0.7);
      }
    }
  });
}

TEST_CASE("the device check passes on a sound device and can tell a wrong answer") {
  const DeviceCheck check = check_vector_kernels(opencl_device(), 3001);
  CHECK(check.copy_bytes_per_second > 0);
  CHECK(check.kernels.size() == 34);
  for (const KernelCheck& row : check.kernels) {
    INFO(row.kernel, ": ", row.relative_error);
    CHECK(row.passed());
    CHECK(row.bytes_per_second() > 0);
  }
  CHECK(check.kernels.at(2).kernel == "combine (double)");
  CHECK(check.kernels.at(2).bytes == 3 * 8 * 3001);
  CHECK(relative_error(std::vector{1.0, -3.0}, std::vector{1.0, -4.0}) == 0.25);
  CHECK(std::isinf(relative_error(std::vector{not_a_number, 1.0}, std::vector{1.0, 1.0})));
}
