#include "device/gpu/gpu_device.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "device/gpu/vector_sources.hpp"

namespace infem {
namespace {

using vector_sources::depth;
using vector_sources::most_xs;
using vector_sources::most_ys;
using vector_sources::threads;

constexpr std::size_t count_of(std::size_t size, std::size_t piece) { return (size + piece - 1) / piece; }

std::int32_t as_int(std::size_t value) { return static_cast<std::int32_t>(value); }
std::int64_t as_int64(std::size_t value) { return static_cast<std::int64_t>(value); }
KernelArgument real(double value, Reals like) { return KernelArgument::real(value, like.precision); }
Reals wider(Reals x, Reals y) { return x.precision > y.precision ? x : y; }

/// Blocks in the first stage of a reduction: enough to fill any card, and the same on all so that sums are too.
std::size_t reduction_parts(std::size_t size) { return std::min<std::size_t>(count_of(size, threads * depth), 1024); }

/// The vectors of one launch, and where they start in the whole lists.
struct Batch {
  std::span<const Reals> xs, ys;
  std::size_t first_x, first_y;

  /// `leading`, then both lists padded to their full length.
  [[nodiscard]] std::vector<KernelArgument> arguments(std::initializer_list<KernelArgument> leading) const {
    std::vector<KernelArgument> all = {as_int64(xs.front().size), as_int(xs.size()), as_int(ys.size())};
    all.reserve(all.size() + leading.size() + most_xs + most_ys);
    all.insert(all.end(), leading);
    for (std::size_t i = 0; i < most_xs; ++i) all.emplace_back(xs[std::min(i, xs.size() - 1)]);
    for (std::size_t j = 0; j < most_ys; ++j) all.emplace_back(ys[std::min(j, ys.size() - 1)]);
    return all;
  }

  /// Calls visit(i, j, position) for each pair, with its position in the whole matrix [x][y] of `columns` columns.
  template <class Visit>
  void for_pairs(std::size_t columns, const Visit& visit) const {
    for (std::size_t i = 0; i < xs.size(); ++i) {
      for (std::size_t j = 0; j < ys.size(); ++j) visit(i, j, (first_x + i) * columns + first_y + j);
    }
  }
};

std::vector<Batch> batches_of(std::span<const Reals> xs, std::span<const Reals> ys) {
  std::vector<Batch> batches;
  for (std::size_t y = 0; y < ys.size(); y += most_ys) {
    for (std::size_t x = 0; x < xs.size(); x += most_xs) {
      batches.push_back(
          {xs.subspan(x, std::min(most_xs, xs.size() - x)), ys.subspan(y, std::min(most_ys, ys.size() - y)), x, y});
    }
  }
  return batches;
}

/// The kernel for a batch's inner products, and how many vectors one of its blocks takes.
struct ProductKernel {
  std::string_view stem;
  std::size_t xs, ys;
};

ProductKernel product_kernel(const Batch& batch) {
  if (batch.ys.size() > 1) return {"inner_products_8x4", 8, 4};
  return batch.xs.size() > 1 ? ProductKernel{"inner_products_8x1", 8, 1} : ProductKernel{"inner_products_1x1", 1, 1};
}

/// Scratch comes in few sizes, so that the device finds it among its spare blocks while a basis grows.
Buffer scratch(const std::shared_ptr<Device>& device, std::size_t doubles) {
  return {device, std::bit_ceil(doubles) * sizeof(double)};
}

}  // namespace

Kernel GpuDevice::vector_kernel(const std::string& source, std::string_view stem, Precision result, Precision operand) {
  Kernel& found = vector_kernels_[{stem, result, operand}];
  if (found.handle == nullptr) found = kernel(source, vector_sources::kernel_name(stem, result, operand));
  return found;
}

template <class... Arguments>
void GpuDevice::launch_entrywise(std::string_view stem, Reals y, Precision operand, const Arguments&... arguments) {
  constexpr std::size_t most_blocks = 65535;
  if (y.size == 0) return;
  launch(vector_kernel(vector_sources::entrywise(), stem, y.precision, operand),
         LaunchShape::linear(std::min(count_of(y.size, threads * depth), most_blocks), threads),
         {as_int64(y.size), y, arguments...});
}

void GpuDevice::fill(Reals y, double value) { launch_entrywise("fill", y, y.precision, real(value, y)); }

void GpuDevice::assign(Reals y, double a, Reals x) {
  launch_entrywise("assign", y, x.precision, real(a, wider(x, y)), x);
}

void GpuDevice::combine(Reals y, double a, Reals x, double b) {
  launch_entrywise("combine", y, x.precision, real(a, wider(x, y)), x, real(b, wider(x, y)));
}

void GpuDevice::multiply_entries(Reals y, double a, Reals u, Reals v, double b) {
  launch_entrywise("multiply_entries", y, y.precision, real(a, y), u, v, real(b, y));
}

void GpuDevice::invert_entries(Reals y) { launch_entrywise("invert_entries", y, y.precision); }

void GpuDevice::square_root_entries(Reals y) { launch_entrywise("square_root_entries", y, y.precision); }

void GpuDevice::relax(Reals previous, bool previous_is_zero, Reals x, double momentum, double step,
                      Reals inverse_diagonal, Reals b, Reals product) {
  launch_entrywise("relax", previous, x.precision, std::int32_t{previous_is_zero}, x, real(momentum, x), real(step, x),
                   inverse_diagonal, b, product);
}

void GpuDevice::gather(Reals y, Reals x, const Buffer& indices) {
  launch_entrywise("gather", y, y.precision, x, indices);
}

void GpuDevice::zero_at(Reals y, const Buffer& indices) {
  launch_entrywise("zero_at", {y.handle, indices.bytes() / sizeof(std::int32_t), y.precision}, y.precision, indices);
}

void GpuDevice::multiply_sparse(Reals y, double a, const SparseRows& matrix, Reals x, double b) {
  launch_sparse(y, a, matrix, x, b, {});
}

void GpuDevice::multiply_and_update(Reals y, const SparseRows& matrix, Reals x, const EntryUpdate& update) {
  launch_sparse(update.target(y), 1, matrix, x, 0, update);
}

void GpuDevice::launch_sparse(Reals y, double a, const SparseRows& matrix, Reals x, double b,
                              const EntryUpdate& update) {
  constexpr std::size_t entries_of_a_lane = 3;
  constexpr std::size_t most_lanes = 64;
  if (matrix.row_count == 0) return;
  const std::size_t lanes =
      std::bit_floor(std::clamp<std::size_t>(matrix.entry_count / matrix.row_count / entries_of_a_lane, 1, most_lanes));
  const auto launch_with = [&](const auto&... of_update) {
    launch(vector_kernel(vector_sources::entrywise(), "multiply_sparse", y.precision, x.precision),
           LaunchShape::linear(count_of(matrix.row_count * lanes, threads), threads),
           {as_int(matrix.row_count), std::countr_zero(lanes), y, a, matrix.rows, matrix.offsets, matrix.columns,
            matrix.values, x, b, of_update...});
  };
  std::apply(launch_with, update_arguments(update, y.precision));
}

void GpuDevice::finish_reduction(const Buffer& partials, std::size_t count, std::size_t parts, bool take_largest,
                                 const Buffer& results, std::size_t first) {
  if (finish_reduction_.handle == nullptr) finish_reduction_ = kernel(vector_sources::reductions(), "finish_reduction");
  launch(finish_reduction_, LaunchShape::linear(count, threads),
         {as_int(parts), std::int32_t{take_largest}, partials, results, as_int(first)});
}

void GpuDevice::download_reduction(const Buffer& partials, std::size_t parts, bool take_largest,
                                   std::span<double> results) {
  const Buffer on_device = scratch(shared_from_this(), results.size());
  finish_reduction(partials, results.size(), parts, take_largest, on_device, 0);
  download(on_device.handle(), 0, results.size_bytes(), results.data());
}

double GpuDevice::largest_magnitude(Reals x) {
  if (x.size == 0) return 0;
  const std::size_t parts = reduction_parts(x.size);
  const Buffer partials = scratch(shared_from_this(), parts);
  launch(vector_kernel(vector_sources::reductions(), "largest_magnitude", x.precision, x.precision),
         LaunchShape::linear(parts, threads), {as_int64(x.size), x, partials});
  double largest = 0;
  download_reduction(partials, parts, true, {&largest, 1});
  return largest;
}

void GpuDevice::inner_products(std::span<const Reals> xs, std::span<const Reals> ys, std::span<double> products) {
  std::ranges::fill(products, 0.0);
  if (products.empty() || xs.front().size == 0) return;
  const bool transposed = ys.size() > xs.size();  // a launch has more room for xs
  if (transposed) std::swap(xs, ys);
  const Precision precision = xs.front().precision;
  const std::size_t parts = reduction_parts(xs.front().size);
  const std::vector<Batch> batches = batches_of(xs, ys);
  const Buffer partials = scratch(shared_from_this(), batches.front().xs.size() * batches.front().ys.size() * parts);
  const Buffer results = scratch(shared_from_this(), products.size());

  std::vector<std::size_t> positions;  // in `products`, of each result
  positions.reserve(products.size());
  for (const Batch& batch : batches) {
    const ProductKernel chosen = product_kernel(batch);
    const std::size_t groups = count_of(batch.xs.size(), chosen.xs) * count_of(batch.ys.size(), chosen.ys);
    launch(vector_kernel(vector_sources::reductions(), chosen.stem, precision, precision),
           {.blocks = {groups, parts, 1}, .threads = {threads, 1, 1}}, batch.arguments({as_int(parts), partials, 0}));
    finish_reduction(partials, batch.xs.size() * batch.ys.size(), parts, false, results, positions.size());
    batch.for_pairs(ys.size(), [&](std::size_t i, std::size_t j, std::size_t position) {
      positions.push_back(transposed ? (batch.first_y + j) * xs.size() + batch.first_x + i : position);
    });
  }
  std::vector<double> sums(products.size());
  download(results.handle(), 0, products.size_bytes(), sums.data());
  for (std::size_t k = 0; k < sums.size(); ++k) products[positions[k]] = sums[k];
}

void GpuDevice::paired_products(std::span<const Reals> xs, std::span<const Reals> ys, std::span<double> products) {
  std::ranges::fill(products, 0.0);
  if (products.empty() || xs.front().size == 0) return;
  const Precision precision = xs.front().precision;
  const std::size_t parts = reduction_parts(xs.front().size);
  const Buffer partials = scratch(shared_from_this(), products.size() * parts);
  for (std::size_t i = 0; i < products.size(); ++i) {
    const Batch pair{xs.subspan(i, 1), ys.subspan(i, 1), 0, 0};
    launch(vector_kernel(vector_sources::reductions(), product_kernel(pair).stem, precision, precision),
           {.blocks = {1, parts, 1}, .threads = {threads, 1, 1}}, pair.arguments({as_int(parts), partials, as_int(i)}));
  }
  download_reduction(partials, parts, false, products);
}

void GpuDevice::take_steps(std::span<const CgStep> steps, std::span<double> squares) {
  std::ranges::fill(squares, 0.0);
  if (steps.empty() || steps.front().x.size == 0) return;
  if (take_step_.handle == nullptr) take_step_ = kernel(vector_sources::reductions(), "take_step");
  const std::size_t parts = reduction_parts(steps.front().x.size);
  const Buffer partials = scratch(shared_from_this(), 2 * steps.size() * parts);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const CgStep& step = steps[i];
    launch(take_step_, LaunchShape::linear(parts, threads),
           {as_int64(step.x.size), step.x, std::int32_t{step.x_is_zero}, step.x_step, step.direction, step.residual,
            step.residual_step, step.image, step.rounded, partials, as_int(2 * i)});
  }
  if (!squares.empty()) download_reduction(partials, parts, false, squares);
}

void GpuDevice::add_combinations(std::span<const Reals> ys, std::span<const Reals> xs,
                                 std::span<const double> weights) {
  if (weights.empty() || ys.front().size == 0) return;
  const Precision precision = ys.front().precision;
  const std::vector<Batch> batches = batches_of(xs, ys);
  const std::size_t columns = ys.size() == 1 ? 1 : most_ys;
  std::vector<double> packed(batches.size() * most_xs * columns, 0.0);  // [batch][most_xs][columns]
  for (std::size_t b = 0; b < batches.size(); ++b) {
    batches[b].for_pairs(ys.size(), [&](std::size_t i, std::size_t j, std::size_t position) {
      packed[(b * most_xs + i) * columns + j] = weights[position];
    });
  }
  const Buffer on_device = scratch(shared_from_this(), packed.size());
  upload(packed.data(), on_device.handle(), 0, packed.size() * sizeof(double));
  const Kernel combine = vector_kernel(
      vector_sources::reductions(), columns == 1 ? "add_combinations_1" : "add_combinations_8", precision, precision);
  for (std::size_t b = 0; b < batches.size(); ++b) {
    launch(combine, LaunchShape::linear(count_of(ys.front().size, threads), threads),
           batches[b].arguments({on_device, as_int(b * most_xs * columns)}));
  }
}

}  // namespace infem
