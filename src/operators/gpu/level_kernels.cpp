// What moves between the levels of multigrid: vectors and coefficients.
#include <algorithm>
#include <numeric>
#include <utility>

#include "operators/gpu/factory.hpp"
#include "operators/gpu/restriction.hpp"

namespace infem::gpu {
namespace {

/// By compressed rows.
struct SmallMatrix {
  SmallMatrix(const Context& context, std::size_t row_count, std::vector<LocalEntry> entries, Precision precision) {
    std::ranges::stable_sort(entries, {}, &LocalEntry::row);
    std::vector<std::int32_t> row_ends(row_count + 1, 0);
    std::vector<std::int32_t> entry_columns;
    std::vector<double> entry_values;
    for (const auto [row, column, value] : entries) {
      ++row_ends[row + 1];
      entry_columns.push_back(column);
      entry_values.push_back(value);
    }
    std::partial_sum(row_ends.begin(), row_ends.end(), row_ends.begin());
    offsets = upload(context.device(), row_ends);
    columns = upload(context.device(), entry_columns);
    values = context.upload_reals(entry_values, precision);
  }

  Buffer offsets, columns, values;
};

std::vector<LocalEntry> transposed(std::vector<LocalEntry> entries) {
  for (LocalEntry& entry : entries) std::swap(entry.row, entry.column);
  return entries;
}

class CellTransfer final : public TransferKernel {
 public:
  CellTransfer(std::shared_ptr<Context> context, const TransferPlan& plan)
      : context_(std::move(context)),
        fine_(std::dynamic_pointer_cast<const ChunkedRestriction>(plan.fine)),
        coarse_(std::dynamic_pointer_cast<const ChunkedRestriction>(plan.coarse)),
        precision_(plan.precision),
        serves_(upload(context_->device(), plan.serves)),
        matrix_(*context_, fine_->width(), plan.entries, precision_),
        transpose_(*context_, coarse_->width(), transposed(plan.entries), precision_) {}

  void add_interpolation(Reals coarse, Reals fine) const override {
    context_->launch_items("interpolate", precision_, fine_->entry_count(fine_->batch_count()), fine_->width(),
                           fine_->starts(), fine_->indices(), coarse_->width(), coarse_->starts(), coarse_->indices(),
                           serves_, matrix_.offsets, matrix_.columns, matrix_.values, coarse, fine);
  }

  void add_transpose(Reals fine, Reals coarse, bool overwrite) const override {
    const auto work = [&](const BatchRange& batches, const Buffer& results) {
      context_->launch_items("interpolate_transposed", precision_, coarse_->entry_count(batches.count), batches.first,
                             batches.order, fine_->width(), fine_->starts(), fine_->indices(), coarse_->width(),
                             serves_, transpose_.offsets, transpose_.columns, transpose_.values, fine, results);
    };
    coarse_->sum(ChunkedRestriction::Cells::all, work, coarse, overwrite);
  }

 private:
  std::shared_ptr<Context> context_;
  std::shared_ptr<const ChunkedRestriction> fine_, coarse_;
  Precision precision_;
  Buffer serves_;
  SmallMatrix matrix_, transpose_;
};

/// The children's matrices, one below the other.
std::vector<LocalEntry> stacked_weights(const AveragingPlan& plan) {
  std::vector<LocalEntry> entries;
  for (int child = 0; child < std::ssize(plan.children); ++child) {
    for (const auto [row, column, value] : plan.children[child].weights) {
      entries.push_back({child * plan.coarse_points + row, column, value});
    }
  }
  return entries;
}

/// [coarse batch][child][lane]; empty if each cell is its own child.
std::vector<std::int32_t> batched_sources(const AveragingPlan& plan) {
  std::vector<std::int32_t> sources;
  if (plan.children.front().sources.empty()) return sources;
  for (std::int32_t first = 0; first < plan.coarse_cells; first += batch_size) {
    for (const AveragingPlan::Child& child : plan.children) {
      for (std::int32_t cell = first; cell < first + batch_size; ++cell) {
        sources.push_back(cell < plan.coarse_cells ? child.sources[cell] : -1);
      }
    }
  }
  return sources;
}

class PointAveraging final : public AveragingKernel {
 public:
  PointAveraging(std::shared_ptr<Context> context, AveragingPlan plan)
      : context_(std::move(context)),
        plan_(std::move(plan)),
        sources_(upload(context_->device(), batched_sources(plan_))),
        weights_(*context_, plan_.children.size() * plan_.coarse_points, stacked_weights(plan_), Precision::float64) {
    for (AveragingPlan::Child& child : plan_.children) child = {};  // they are on the device now
  }

  void run(Reals fine, double scale, Reals coarse) const override {
    const bool is_single = coarse.precision == Precision::float32;
    context_->launch_items(
        "average", fine.precision, coarse.size, plan_.coefficient_count, plan_.fine_points, plan_.coarse_points,
        static_cast<std::int32_t>(plan_.children.size()), sources_, weights_.offsets, weights_.columns, weights_.values,
        KernelArgument::real(scale, fine.precision), fine, is_single ? coarse : Reals{}, is_single ? Reals{} : coarse);
  }

 private:
  std::shared_ptr<Context> context_;
  AveragingPlan plan_;
  Buffer sources_;
  SmallMatrix weights_;
};

}  // namespace

std::unique_ptr<TransferKernel> Factory::make(TransferPlan plan) const {
  return std::make_unique<CellTransfer>(context_, plan);
}

std::unique_ptr<AveragingKernel> Factory::make(AveragingPlan plan) const {
  return std::make_unique<PointAveraging>(context_, std::move(plan));
}

}  // namespace infem::gpu
