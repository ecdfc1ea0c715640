// Forms and stored operators: both are one pass over the cells, with different point functions.
#include <algorithm>
#include <optional>
#include <utility>

#include "operators/constraints.hpp"
#include "operators/gpu/factory.hpp"
#include "operators/gpu/pass_source.hpp"
#include "operators/gpu/restriction.hpp"
#include "operators/straight_simplex.hpp"

namespace infem::gpu {
namespace {

using Cells = ChunkedRestriction::Cells;

class CellPass {
 public:
  struct Operands {
    std::span<const Reals> fields;
    Reals coefficients{}, maps{}, cell_ids{};
    std::uint64_t key = 0;
  };

  CellPass(std::shared_ptr<Context> context, const PointCode& code, std::span<const FieldAccess> fields,
           const FieldAccess* test, int points, Precision precision)
      : context_(std::move(context)),
        source_(pass_source(code, fields, test, points, precision, context_->device()->limits())),
        numbers_(context_->upload_reals(source_.numbers, precision)) {
    for (const FieldAccess& field : fields) restrictions_.push_back(field.restriction);
  }

  void launch(const BatchRange& batches, const Operands& operands, KernelArgument output) const {
    GpuDevice& device = *context_->device();
    if (kernel_.handle == nullptr) kernel_ = device.kernel(source_.text, "cell_pass");
    std::vector<KernelArgument> arguments = {batches.first, batches.count,         batches.order, output,
                                             numbers_,      operands.coefficients, operands.maps, operands.cell_ids,
                                             operands.key,  source_.across};
    for (std::size_t i = 0; i < restrictions_.size(); ++i) {
      const auto& restriction = ChunkedRestriction::of(restrictions_[i]);
      arguments.insert(arguments.end(), {operands.fields[i], restriction.starts(), restriction.indices()});
    }
    const std::size_t lanes = source_.lanes;
    const std::size_t blocks = (static_cast<std::size_t>(batches.count) * batch_size + lanes - 1) / lanes;
    device.launch(kernel_, LaunchShape::linear(blocks, lanes * source_.sections), arguments);
  }

 private:
  std::shared_ptr<Context> context_;
  PassSource source_;
  Buffer numbers_;
  std::vector<std::shared_ptr<const Restriction>> restrictions_;
  mutable Kernel kernel_;
};

class CompiledForm final : public FormKernel {
 public:
  CompiledForm(const std::shared_ptr<Context>& context, const FormPlan& plan)
      : test_(plan.test.restriction),
        batch_count_(plan.cells->batch_count()),
        pass_(context, point_code(plan), plan.fields, test_ ? &plan.test : nullptr,
              static_cast<int>(plan.weights.size()), Precision::float64) {
    if (std::ranges::count(plan.inputs, FormPlan::Input::Kind::random, &FormPlan::Input::kind) == 0) return;
    std::vector<std::uint64_t> ids(static_cast<std::size_t>(batch_count_) * batch_size, 0);
    std::ranges::transform(plan.cells->cells, ids.begin(),
                           [&](std::int32_t cell) { return plan.mesh->cell_ids[cell]; });
    cell_ids_ = upload(context->device(), ids);
  }

  void run(std::span<const Reals> fields, std::uint64_t key, std::span<const Reals> outputs) const override {
    const std::size_t count = fields.size() / outputs.size();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const CellPass::Operands operands{
          .fields = fields.subspan(i * count, count), .cell_ids = {cell_ids_.handle()}, .key = key};
      if (test_) {
        const auto work = [&](const BatchRange& batches, const Buffer& results) {
          pass_.launch(batches, operands, results);
        };
        ChunkedRestriction::of(test_).sum(Cells::all, work, outputs[i]);
      } else {
        pass_.launch({Buffer(), 0, batch_count_}, operands, outputs[i]);
      }
    }
  }

 private:
  std::shared_ptr<const Restriction> test_;
  std::int32_t batch_count_;
  CellPass pass_;
  Buffer cell_ids_;
};

/// See `diagonal` and `mapped_diagonal` in kernels/item_kernels.cl.
struct DiagonalTables {
  DiagonalTables(const Context& context, const BilinearPlan& plan, bool is_mapped) {
    is_mapped ? list_terms(context, plan) : multiply_slots(context, plan);
  }

  void list_terms(const Context& context, const BilinearPlan& plan) {
    const int slots = plan.field.basis.dimension + 1;
    std::vector<std::int32_t> terms;
    std::vector<double> numbers;
    for (const BilinearTerm& term : plan.terms) {
      if (term.test_slot / slots != term.trial_slot / slots) continue;
      ++term_count;
      terms.insert(terms.end(), {term.test_slot, term.trial_slot, term.coefficient});
      numbers.push_back(term.factor);
    }
    numbers.insert(numbers.end(), plan.field.basis.dense.begin(), plan.field.basis.dense.end());
    shape = upload(context.device(), terms);
    tables = context.upload_reals(numbers, plan.precision);
  }

  void multiply_slots(const Context& context, const BilinearPlan& plan) {
    const Basis& basis = plan.field.basis;
    const int slots = basis.dimension + 1;
    const int axes = basis.is_tensor_product() ? basis.dimension : 1;
    std::vector<std::int32_t> sizes = {basis.nodes, 1, 1, basis.points, 1, 1};
    for (int axis = 0; basis.is_tensor_product() && axis < axes; ++axis) {
      sizes[axis] = basis.line_nodes;
      sizes[3 + axis] = basis.line_points[axis];
    }
    std::vector<double> products;
    for (const BilinearTerm& term : plan.terms) {
      if (term.test_slot / slots != term.trial_slot / slots) continue;
      ++term_count;
      sizes.insert(sizes.end(), {term.test_slot / slots, term.coefficient});
      const Basis product = product_basis(basis, term.test_slot % slots, term.trial_slot % slots);
      for (int axis = 0; axis < axes; ++axis) {
        for (const double value : basis.is_tensor_product() ? product.lines[axis].values : product.dense) {
          products.push_back(axis == 0 ? term.factor * value : value);
        }
      }
      products.insert(products.end(), 3 - axes, 1.0);
    }
    shape = upload(context.device(), sizes);
    tables = context.upload_reals(products, plan.precision);
  }

  std::int32_t term_count = 0;
  Buffer shape, tables;
};

class CompiledOperator final : public BilinearKernel {
 public:
  CompiledOperator(std::shared_ptr<Context> context, BilinearPlan plan)
      : context_(std::move(context)),
        plan_(std::move(plan)),
        restriction_(ChunkedRestriction::of(plan_.field.restriction)),
        pass_(context_, point_code(plan_), {&plan_.field, 1}, &plan_.field, plan_.field.basis.points, plan_.precision),
        metrics_(context_->upload_reals(diffusion_metrics(plan_), plan_.precision)),
        maps_(context_->upload_reals(std::exchange(plan_.maps, {}), plan_.precision)) {}

  void begin_apply(const Products& products) const override { apply(Cells::interior, products, products.overwrite); }

  void end_apply(const Products& products) const override { apply(Cells::at_ghosts, products, false); }

  [[nodiscard]] const std::vector<EntryRange>* unfinished() const override {
    static const std::vector<EntryRange> nothing;
    return restriction_.is_one_sum() ? &nothing : nullptr;
  }

  [[nodiscard]] bool adds_faces() const override { return true; }

  void add_diagonal(Reals coefficients, Reals y) const override {
    const bool is_mapped = maps_.bytes() > 0;
    const DiagonalTables& diagonal = diagonal_ ? *diagonal_ : diagonal_.emplace(*context_, plan_, is_mapped);
    const auto work = [&](const BatchRange& batches, const Buffer& results) {
      const auto launch = [&](std::string_view name, const auto&... more) {
        context_->launch_items(name, plan_.precision, restriction_.entry_count(batches.count), batches.first,
                               batches.order, restriction_.width(), diagonal.term_count, diagonal.shape,
                               diagonal.tables, plan_.coefficient_count, coefficients, results, more...);
      };
      const Basis& basis = plan_.field.basis;
      is_mapped ? launch("mapped_diagonal", basis.dimension, basis.nodes, basis.points, maps_) : launch("diagonal");
    };
    restriction_.sum(Cells::all, work, y);
  }

 private:
  void apply(Cells cells, const Products& products, bool overwrite) const {
    for (std::size_t i = 0; i < products.xs.size(); ++i) {
      const auto work = [&](const BatchRange& batches, const Buffer& results) {
        multiply_cells(batches, products.coefficients, products.xs[i], results);
      };
      ChunkedRestriction::Finish finish{};
      if (const Sequel* sequel = products.sequel) {
        finish = {dynamic_cast<const CompressedRows*>(products.faces),
                  products.xs[i],
                  {sequel->constraints->fixed_bits().handle()},
                  sequel->update(i)};
      }
      restriction_.sum(cells, work, products.ys[i], overwrite, finish);
    }
  }

  void multiply_cells(const BatchRange& batches, Reals coefficients, Reals x, const Buffer& results) const {
    if (metrics_.bytes() == 0) return pass_.launch(batches, {{&x, 1}, coefficients, {maps_.handle()}}, results);
    context_->launch_items(plan_.field.basis.dimension == 2 ? "diffuse_triangles" : "diffuse_tetrahedra",
                           plan_.precision, static_cast<std::size_t>(batches.count) * batch_size, batches.first,
                           batches.order, restriction_.starts(), restriction_.indices(), metrics_, coefficients, x,
                           results);
  }

  std::shared_ptr<Context> context_;
  BilinearPlan plan_;
  const ChunkedRestriction& restriction_;
  CellPass pass_;
  Buffer metrics_, maps_;
  mutable std::optional<DiagonalTables> diagonal_;
};

}  // namespace

std::shared_ptr<const Restriction> Factory::restriction(const Space& space, const CellSet& cells) const {
  return std::make_shared<ChunkedRestriction>(context_, space, cells);
}

std::unique_ptr<FormKernel> Factory::make(FormPlan plan) const {
  return std::make_unique<CompiledForm>(context_, plan);
}

std::unique_ptr<BilinearKernel> Factory::make(BilinearPlan plan) const {
  return std::make_unique<CompiledOperator>(context_, std::move(plan));
}

}  // namespace infem::gpu
