// What moves between the levels of multigrid: vectors and coefficients.
#include <numeric>
#include <utility>

#include "device/cpu_loops.hpp"
#include "operators/cpu/factory.hpp"
#include "operators/cpu/tables.hpp"

namespace infem::cpu {
namespace {

template <class Real>
class TypedTransferKernel final : public TransferKernel {
 public:
  explicit TypedTransferKernel(TransferPlan plan)
      : plan_(std::move(plan)),
        fine_(BatchRestriction::of(plan_.fine)),
        coarse_(BatchRestriction::of(plan_.coarse)),
        offsets_(fine_.indices().width + 1, 0) {
    for (const LocalEntry& entry : plan_.entries) {
      ++offsets_[entry.row + 1];
      columns_.push_back(entry.column);
      values_.push_back(static_cast<Real>(entry.value));
    }
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  }

  void add_interpolation(Reals coarse, Reals fine) const override {
    run(typed_kernels<Real>().interpolate, fine_, coarse, fine);
  }

  void add_transpose(Reals fine, Reals coarse, bool overwrite) const override {
    if (overwrite) cpu_device()->fill(coarse, 0);
    run(typed_kernels<Real>().transpose, coarse_, fine, coarse);
  }

 private:
  void run(Kernel<TransferJob<Real>> kernel, const BatchRestriction& written, Reals x, Reals y) const {
    const TransferJob<Real> job{fine_.indices(),
                                coarse_.indices(),
                                coarse_.line_nodes(),
                                offsets_.data(),
                                columns_.data(),
                                values_.data(),
                                plan_.serves.data(),
                                static_cast<const Real*>(x.handle),
                                static_cast<Real*>(y.handle)};
    written.run(BatchRestriction::Cells::all, job.coarse.width,
                [&](std::int32_t begin, std::int32_t end, void* scratch) { kernel(job, begin, end, scratch); });
  }

  TransferPlan plan_;
  const BatchRestriction& fine_;
  const BatchRestriction& coarse_;
  std::vector<int> offsets_, columns_;
  std::vector<Real> values_;
};

class LaneAveragingKernel final : public AveragingKernel {
 public:
  explicit LaneAveragingKernel(AveragingPlan plan) : plan_(std::move(plan)) {}

  void run(Reals fine, double scale, Reals coarse) const override {
    if (coarse.precision == Precision::float64) {
      return run(static_cast<const double*>(fine.handle), scale, static_cast<double*>(coarse.handle));
    }
    auto* out = static_cast<float*>(coarse.handle);
    if (fine.precision == Precision::float32) return run(static_cast<const float*>(fine.handle), scale, out);
    run(static_cast<const double*>(fine.handle), scale, out);
  }

 private:
  template <class Real, class Result>
  void run(const Real* fine, double scale, Result* coarse) const {
    const auto chunk = [&](std::size_t begin, std::size_t end) {
      std::vector<Real> sums(static_cast<std::size_t>(plan_.coarse_points) * batch_size);
      for (std::size_t batch = begin / batch_size; batch * batch_size < end; ++batch) {
        for (int coefficient = 0; coefficient < plan_.coefficient_count; ++coefficient) {
          std::ranges::fill(sums, Real{0});
          for (const AveragingPlan::Child& child : plan_.children)
            add_child(child, fine, batch, coefficient, sums.data());
          Result* out = coarse + (batch * plan_.coefficient_count + coefficient) * sums.size();
#pragma omp simd
          for (std::size_t i = 0; i < sums.size(); ++i)
            out[i] = static_cast<Result>(static_cast<Real>(scale) * sums[i]);
        }
      }
    };
    for_chunks(plan_.coarse_cells, chunk, plan_.fine_points);
  }

  template <class Real>
  void add_child(const AveragingPlan::Child& child, const Real* fine, std::size_t batch, int coefficient,
                 Real* sums) const {
    const auto first_value = [&](std::size_t cell) {
      const std::size_t array = cell / batch_size * plan_.coefficient_count + coefficient;
      return fine + array * plan_.fine_points * batch_size + cell % batch_size;
    };
    if (child.sources.empty()) {
      const Real* in = first_value(batch * batch_size);
      for (const LocalEntry& share : child.weights) {
        const auto weight = static_cast<Real>(share.value);
        const Real* from = in + share.column * batch_size;
        Real* to = sums + share.row * batch_size;
#pragma omp simd
        for (int lane = 0; lane < batch_size; ++lane) to[lane] += weight * from[lane];
      }
      return;
    }
    for (std::size_t lane = 0; lane < batch_size && batch * batch_size + lane < child.sources.size(); ++lane) {
      const std::int32_t source = child.sources[batch * batch_size + lane];
      if (source < 0) continue;
      const Real* in = first_value(source);
      for (const auto [row, column, weight] : child.weights) {
        sums[row * batch_size + lane] += static_cast<Real>(weight) * in[column * batch_size];
      }
    }
  }

  AveragingPlan plan_;
};

}  // namespace

std::unique_ptr<TransferKernel> Factory::make(TransferPlan plan) const {
  if (plan.precision == Precision::float32) return std::make_unique<TypedTransferKernel<float>>(std::move(plan));
  return std::make_unique<TypedTransferKernel<double>>(std::move(plan));
}

std::unique_ptr<AveragingKernel> Factory::make(AveragingPlan plan) const {
  return std::make_unique<LaneAveragingKernel>(std::move(plan));
}

}  // namespace infem::cpu
