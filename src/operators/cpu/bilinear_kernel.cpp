#include "operators/cpu/bilinear_kernel.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "operators/cpu/factory.hpp"
#include "operators/cpu/tables.hpp"
#include "operators/straight_simplex.hpp"

namespace infem::cpu {
namespace {

using Cells = BatchRestriction::Cells;

/// One term for each axis, perhaps after one for the value, and nothing else.
bool is_diffusion_along_axes(const BilinearPlan& plan) {
  const int dimension = plan.field.basis.dimension;
  const int count = static_cast<int>(plan.terms.size());
  if (plan.field.components != 1 || count < dimension || count > dimension + 1) return false;
  for (int i = 0; i < count; ++i) {
    const int slot = dimension + 1 - count + i;
    if (plan.terms[i].test_slot != slot || plan.terms[i].trial_slot != slot) return false;
  }
  return true;
}

/// In the memory of the CPU device, which aligns it for whole vectors.
template <class Real>
Buffer aligned_copy(const std::vector<double>& values) {
  Buffer buffer(cpu_device(), values.size() * sizeof(Real));
  std::ranges::transform(values, static_cast<Real*>(buffer.handle()), [](double x) { return static_cast<Real>(x); });
  return buffer;
}

template <class Real>
class TypedBilinearKernel final : public BilinearKernel {
 public:
  explicit TypedBilinearKernel(BilinearPlan plan)
      : plan_(std::move(plan)),
        restriction_(BatchRestriction::of(plan_.field.restriction)),
        tables_(plan_.field.basis),
        trial_slots_(plan_.field.components, 0),
        test_slots_(plan_.field.components, 0),
        fusable_(!plan_.field.basis.collocation.empty() && is_diffusion_along_axes(plan_)),
        condensed_(is_condensed_quadratic(plan_)),
        metrics_(aligned_copy<Real>(diffusion_metrics(plan_))),
        maps_(aligned_copy<Real>(std::exchange(plan_.maps, {}))),
        coefficient_starts_(plan_.coefficient_count + 1, 0) {
    const Basis& basis = plan_.field.basis;
    const int slots = basis.dimension + 1;
    for (const BilinearTerm& term : plan_.terms) {
      terms_.push_back({term.test_slot, term.trial_slot, term.coefficient, static_cast<Real>(term.factor)});
      want_slot(trial_slots_, basis.dimension, term.trial_slot);
      want_slot(test_slots_, basis.dimension, term.test_slot);
      products_.emplace_back(product_basis(basis, term.test_slot % slots, term.trial_slot % slots));
      product_views_.push_back(products_.back().view());
      ++coefficient_starts_[term.coefficient + 1];
    }
    std::partial_sum(coefficient_starts_.begin(), coefficient_starts_.end(), coefficient_starts_.begin());
    terms_by_coefficient_ = terms_;
    std::ranges::stable_sort(terms_by_coefficient_, {}, &Term<Real>::coefficient);
  }

  void begin_apply(const Products& products) const override {
    for (std::size_t i = 0; products.overwrite && i < products.ys.size(); ++i) {
      const Reals y = products.ys[i];
      products.sequel != nullptr ? clear(y, restriction_.ranges()->untouched) : cpu_device()->fill(y, 0);
    }
    apply(Cells::interior, products);
  }

  void end_apply(const Products& products) const override { apply(Cells::at_ghosts, products); }

  [[nodiscard]] const std::vector<EntryRange>* unfinished() const override {
    const std::optional<RangesByGroup>& ranges = restriction_.ranges();
    return ranges ? &ranges->unfinished : nullptr;
  }

  void add_diagonal(Reals coefficients, Reals y) const override {
    restriction_.run(Cells::all, scratch_packs(), [&](std::int32_t begin, std::int32_t end, void* scratch) {
      typed_kernels<Real>().diagonal(job(coefficients.handle, nullptr, y.handle), begin, end, scratch);
    });
  }

  void visit_matrices(const Real* coefficients, const CellMatrixVisitor& visit) const {
    const BatchIndices indices = restriction_.indices();
    restriction_.run(Cells::all, scratch_packs(), [&](std::int32_t begin, std::int32_t end, void* scratch) {
      std::vector<double> matrices(static_cast<std::size_t>(indices.width) * indices.width * batch_size);
      for (std::int32_t batch = begin; batch < end; ++batch) {
        kernels().cell_matrices(job(coefficients, nullptr, matrices.data()), batch, batch + 1, scratch);
        for (int lane = 0; lane < batch_size && batch * batch_size + lane < indices.cell_count; ++lane) {
          visit(batch * batch_size + lane, &matrices[lane], batch_size);
        }
      }
    });
  }

 private:
  static void clear(Reals y, const std::vector<EntryRange>& ranges) {
    auto* entries = static_cast<Real*>(y.handle);
    for (const auto [begin, end] : ranges) std::fill(entries + begin, entries + end, Real{0});
  }

  void apply(Cells cells, const Products& products) const {
    // The coefficients of so many batches stay in the second cache from one column to the next.
    constexpr std::int32_t stint = 16;
    const Kernel<BilinearJob<Real>> kernel = apply_kernel();
    const std::optional<RangesByGroup>& ranges = restriction_.ranges();
    const auto work = [&](std::int32_t begin, std::int32_t end, void* scratch) {
      const RangesByGroup::Group* group =
          products.sequel != nullptr ? &ranges->groups[restriction_.group_of(begin)] : nullptr;
      for (std::size_t i = 0; group != nullptr && i < products.ys.size(); ++i) clear(products.ys[i], group->begun);
      for (std::int32_t first = begin; first < end; first += stint) {
        for (std::size_t i = 0; i < products.ys.size(); ++i) {
          kernel(job(products.coefficients.handle, products.xs[i].handle, products.ys[i].handle), first,
                 std::min(first + stint, end), scratch);
        }
      }
      if (group == nullptr) return;
      for (std::size_t i = 0; i < products.ys.size(); ++i) {
        for (const EntryRange range : group->completed) (*products.sequel)(i, range);
      }
    };
    restriction_.run(cells, scratch_packs(), std::cref(work));
  }

  [[nodiscard]] Kernel<BilinearJob<Real>> apply_kernel() const {
    const Basis& basis = plan_.field.basis;
    if (condensed_) return typed_kernels<Real>().quadratic_simplex(basis.dimension, metrics_.bytes() > 0);
    const auto fused =
        fusable_ ? typed_kernels<Real>().fused(basis.dimension, basis.line_nodes, basis.line_points[0]) : nullptr;
    return fused != nullptr ? fused : typed_kernels<Real>().apply;
  }

  [[nodiscard]] BilinearJob<Real> job(const void* coefficients, const void* x, void* y) const {
    return {{restriction_.indices(), tables_.view(), plan_.field.components},
            terms_.data(),
            static_cast<int>(terms_.size()),
            trial_slots_.data(),
            test_slots_.data(),
            product_views_.data(),
            terms_by_coefficient_.data(),
            coefficient_starts_.data(),
            static_cast<const Real*>(maps_.handle()),
            static_cast<const Real*>(metrics_.handle()),
            plan_.coefficient_count,
            static_cast<const Real*>(coefficients),
            static_cast<const Real*>(x),
            static_cast<Real*>(y)};
  }

  [[nodiscard]] std::size_t scratch_packs() const {
    const Tables<Real>& tables = tables_.view();
    return (plan_.field.components + 1) * tables.nodes + 2 * plan_.field.slot_count() * tables.points +
           2 * tables.work_size;
  }

  BilinearPlan plan_;
  const BatchRestriction& restriction_;
  OwnedTables<Real> tables_;
  std::vector<Term<Real>> terms_, terms_by_coefficient_;
  std::vector<SlotMask> trial_slots_, test_slots_;
  std::vector<OwnedTables<Real>> products_;
  std::vector<Tables<Real>> product_views_;
  bool fusable_, condensed_;
  Buffer metrics_, maps_;
  std::vector<int> coefficient_starts_;
};

}  // namespace

std::unique_ptr<BilinearKernel> Factory::make(BilinearPlan plan) const {
  if (plan.precision == Precision::float32) return std::make_unique<TypedBilinearKernel<float>>(std::move(plan));
  return std::make_unique<TypedBilinearKernel<double>>(std::move(plan));
}

void for_each_cell_matrix(BilinearPlan plan, const std::vector<double>& coefficients, const CellMatrixVisitor& visit) {
  TypedBilinearKernel<double>(std::move(plan)).visit_matrices(coefficients.data(), visit);
}

}  // namespace infem::cpu
