#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "base/random.hpp"
#include "form/curve.hpp"
#include "operators/cpu/factory.hpp"
#include "operators/cpu/form_steps.hpp"
#include "operators/cpu/tables.hpp"

namespace infem::cpu {
namespace {

/// The order of a basis on a triangle or tetrahedron, or -1 on other cells.
int simplex_order(Shape shape, const Basis& basis) {
  if (shape != Shape::triangle && shape != Shape::tetrahedron) return -1;
  int order = 0;
  for (int nodes = 1; nodes < basis.nodes; ++order) nodes = nodes * (order + 1 + basis.dimension) / (order + 1);
  return order;
}

class OwnedSums {
 public:
  void add(int target, int source, double weight) {
    if (std::abs(weight) > 1e-14) rows_[target].emplace_back(source, weight);  // the rest is rounding error
  }
  /// It is written even if nothing is added to it.
  void require(int target) { rows_.try_emplace(target); }

  void finish() {
    for (const auto& [target, terms] : std::exchange(rows_, {})) {
      targets_.push_back(target);
      for (const auto& [source, weight] : terms) {
        sources_.push_back(source);
        weights_.push_back(weight);
      }
      starts_.push_back(static_cast<int>(sources_.size()));
    }
  }

  [[nodiscard]] EntrySums view() const {
    return {static_cast<int>(targets_.size()), targets_.data(), starts_.data(), sources_.data(), weights_.data()};
  }

 private:
  std::map<int, std::vector<std::pair<int, double>>> rows_;
  std::vector<int> targets_, starts_ = {0}, sources_;
  std::vector<double> weights_;
};

/// A plan as steps, for blocks whose columns share certain fields.
class TapeProgram {
 public:
  TapeProgram(const FormPlan& plan, const std::vector<bool>& shared)
      : plan_(plan),
        is_dense_(!is_tensor_product(plan.cells->shape)),
        has_columns_(std::ranges::count(shared, true) > 0),
        points_(static_cast<int>(plan_.weights.size())),
        corners_(plan_.mesh->dimension + 1),
        steps_(points_, corners_, is_dense_ ? 8 : 32, has_columns_),
        weights_(steps_.allocate(Variation::any)),
        numbers_(steps_.allocate(Variation::constant, static_cast<int>(plan_.tape.numbers.size()))) {
    for (const FieldAccess& access : plan_.fields) fields_.push_back({&access, shared[fields_.size()]});
    std::vector<FormSteps::Array> inputs;
    for (const FormPlan::Input& input : plan_.inputs) inputs.push_back(array_for(input));
    if (integrates()) fields_.push_back({&plan_.test, false});
    std::vector<std::pair<int, int>> collections;
    for (std::int32_t output = 0; output < plan_.tape.output_count; ++output) {
      const int slot = integrates() ? plan_.test_slots[output] : 0;
      const bool is_direct =
          integrates() && (plan_.test.basis.nodes == 1 || variation_of(plan_.test, slot) == Variation::any);
      outputs_.push_back(is_direct ? use_slot(fields_.back(), slot, Variation::any) : steps_.allocate(Variation::any));
      if (integrates() && !is_direct) {
        collections.emplace_back(outputs_.back(), use_slot(fields_.back(), slot, Variation::linear));
      }
    }
    steps_.add_tape(plan_.tape, inputs, numbers_, outputs_);
    for (const auto& [from, to] : collections) steps_.add_collection(from, to);
    all_steps_ = steps_.steps();
    for (const auto& curve : plan_.tape.curves)
      curves_.push_back({curve->numbers().data(), curve->break_count(), form::Curve::piece_size});
    for (std::size_t i = 0; is_dense_ && i < fields_.size(); ++i) list_sums(fields_[i], i == plan_.fields.size());
    if (randoms_.empty()) return;
    for (const std::int32_t cell : plan_.cells->cells) cell_ids_.push_back(plan_.mesh->cell_ids[cell]);
    cell_ids_.resize(static_cast<std::size_t>(plan_.cells->batch_count()) * batch_size, 0);
  }

  void run(std::span<const Reals> vectors, std::uint64_t key, std::span<const Reals> outputs) const {
    const std::size_t columns = outputs.size();
    const std::size_t field_count = plan_.fields.size();
    std::vector<double*> handles;  // [field, then the output][column]
    for (std::size_t field = 0; field <= field_count; ++field) {
      for (std::size_t column = 0; column < columns; ++column) {
        const Reals vector = field < field_count ? vectors[column * field_count + field] : outputs[column];
        handles.push_back(static_cast<double*>(vector.handle));
      }
    }
    std::vector<FormField> fields;
    for (const BoundField& field : fields_) {
      FormField view{BatchRestriction::of(field.access->restriction).indices(),
                     field.access->components,
                     &handles[fields.size() * columns],
                     field.is_shared,
                     {},
                     field.sums.view()};
      if (const auto& at_points = field.samplings[static_cast<int>(Variation::any)]) {
        view.sampling = {at_points->tables.view(), at_points->slots.data(), at_points->offset};
      }
      fields.push_back(view);
    }
    std::vector<RandomInput> randoms = randoms_;
    for (RandomInput& random : randoms) random.key = random_key(key, random.key);
    const FormJob job{.points = points_,
                      .corners = corners_,
                      .column_count = static_cast<int>(columns),
                      .cell_count = plan_.cells->size(),
                      .fields = fields.data(),
                      .field_count = static_cast<int>(field_count),
                      .test = integrates() ? &fields.back() : nullptr,
                      .stored = &handles[field_count * columns],
                      .outputs = outputs_.data(),
                      .output_count = plan_.tape.output_count,
                      .weights = plan_.weights.data(),
                      .weight_offset = weights_,
                      .numbers = plan_.tape.numbers.data(),
                      .number_offset = numbers_,
                      .number_count = static_cast<int>(plan_.tape.numbers.size()),
                      .curves = curves_.data(),
                      .randoms = randoms.data(),
                      .random_count = static_cast<int>(randoms.size()),
                      .cell_ids = cell_ids_.data(),
                      .barycentric = barycentric_.data(),
                      .steps = all_steps_.data(),
                      .shared_step_count = steps_.shared_count(),
                      .step_count = static_cast<int>(all_steps_.size()),
                      .work_offset = steps_.size()};
    const std::size_t packs =
        (steps_.size() + work_entries_) * (is_dense_ ? batch_size * sizeof(double) / pack_bytes : 1);
    const auto work = [&](std::int32_t begin, std::int32_t end, void* scratch) {
      (is_dense_ ? kernels().dense_form : kernels().tensor_form)(job, begin, end, scratch);
    };
    if (!integrates()) return run_independent(plan_.cells->batch_count(), packs, work);
    BatchRestriction::of(plan_.test.restriction).run(BatchRestriction::Cells::all, packs, work);
  }

 private:
  struct OwnedSampling {
    OwnedTables<double> tables;
    std::vector<SlotMask> slots;
    int offset;
  };
  struct BoundField {
    const FieldAccess* access;
    bool is_shared;
    std::array<std::optional<OwnedSampling>, 3> samplings{};  // by variation
    OwnedSums sums{};
  };

  [[nodiscard]] bool integrates() const { return plan_.test.restriction != nullptr; }

  [[nodiscard]] Variation variation_of(const FieldAccess& access, int slot) const {
    const int order = simplex_order(plan_.cells->shape, access.basis);
    const int degree = order - (slot % corners_ == 0 ? 0 : 1);
    if (order < 0 || degree > 1) return Variation::any;
    return degree == 1 ? Variation::linear : Variation::constant;
  }

  /// The basis at the places where values of this variation are computed.
  Basis basis_for(const Basis& basis, Variation variation) {
    if (variation == Variation::any) return basis;
    const Shape shape = plan_.cells->shape;
    const Element& element = Element::of(shape, simplex_order(shape, basis));
    const Element& linear = Element::of(shape, 1);
    if (variation == Variation::constant) return make_basis(element, {{reference_centre(shape)}, {}, {}, {}});
    // The element interpolates the barycentric coordinates exactly.
    barycentric_.assign(static_cast<std::size_t>(points_) * corners_, 0.0);
    for (int node = 0; node < basis.nodes; ++node) {
      const std::vector<double> at_node = linear.values(element.nodes()[node]);
      for (int i = 0; i < points_ * corners_; ++i) {
        barycentric_[i] += basis.dense[i / corners_ * basis.nodes + node] * at_node[i % corners_];
      }
    }
    return make_basis(element, {linear.nodes(), {}, {}, {}});
  }

  int use_slot(BoundField& field, int slot, Variation variation) {
    auto& sampling = field.samplings[static_cast<int>(variation)];
    if (!sampling) {
      sampling = {OwnedTables<double>(basis_for(field.access->basis, variation)),
                  std::vector<SlotMask>(field.access->components, 0),
                  steps_.allocate(variation, field.access->slot_count())};
      const Tables<double>& tables = sampling->tables.view();
      work_entries_ = std::max(work_entries_, field.access->components * tables.nodes + 2 * tables.work_size);
    }
    want_slot(sampling->slots, plan_.mesh->dimension, slot);
    return sampling->offset + slot * steps_.length(variation);
  }

  /// The tables of low orders are mostly zeros. The nodes follow all the arrays of the steps.
  void list_sums(BoundField& field, bool is_test) const {
    const int nodes = field.access->basis.nodes;
    for (int i = 0; is_test && i < field.access->components * nodes; ++i) field.sums.require(steps_.size() + i);
    for (const auto& sampling : field.samplings) {
      for (int slot = 0; sampling && slot < field.access->slot_count(); ++slot) {
        if ((sampling->slots[slot / corners_] >> slot % corners_ & 1U) == 0) continue;
        const Tables<double>& tables = sampling->tables.view();
        for (int i = 0; i < tables.points * nodes; ++i) {
          const int place = sampling->offset + slot * tables.points + i / nodes;
          const int node = steps_.size() + slot / corners_ * nodes + i % nodes;
          const double weight = tables.dense[slot % corners_ * tables.points * nodes + i];
          if (!is_test) field.sums.require(place);
          is_test ? field.sums.add(node, place, weight) : field.sums.add(place, node, weight);
        }
      }
    }
    field.sums.finish();
  }

  FormSteps::Array array_for(const FormPlan::Input& input) {
    using Kind = FormPlan::Input::Kind;
    if (input.kind == Kind::weight) return {weights_, Variation::any, has_columns_};
    if (input.kind == Kind::field) {
      const Variation variation = variation_of(plan_.fields[input.index], input.slot);
      return {use_slot(fields_[input.index], input.slot, variation), variation, fields_[input.index].is_shared};
    }
    randoms_.push_back({steps_.allocate(Variation::any), static_cast<std::uint64_t>(input.index)});
    return {randoms_.back().offset, Variation::any, has_columns_};
  }

  const FormPlan& plan_;
  bool is_dense_, has_columns_;
  int points_, corners_;
  FormSteps steps_;
  int weights_, numbers_;  // offsets in the scratch space, like `outputs_`
  std::vector<FormStep> all_steps_;
  std::vector<CurveNumbers> curves_;
  std::vector<int> outputs_;
  std::vector<BoundField> fields_;  // the inputs, then the test field
  std::vector<RandomInput> randoms_;
  std::vector<std::uint64_t> cell_ids_;
  std::vector<double> barycentric_;
  int work_entries_ = 0;
};

class TapeKernel final : public FormKernel {
 public:
  explicit TapeKernel(FormPlan plan) : plan_(std::move(plan)) {}

  void run(std::span<const Reals> vectors, std::uint64_t key, std::span<const Reals> outputs) const override {
    std::vector<bool> shared(plan_.fields.size(), outputs.size() > 1);
    for (std::size_t i = shared.size(); i < vectors.size(); ++i) {
      if (vectors[i].handle != vectors[i % shared.size()].handle) shared[i % shared.size()] = false;
    }
    programs_.try_emplace(shared, plan_, shared).first->second.run(vectors, key, outputs);
  }

 private:
  FormPlan plan_;
  mutable std::map<std::vector<bool>, TapeProgram> programs_;
};

}  // namespace

std::unique_ptr<FormKernel> Factory::make(FormPlan plan) const { return std::make_unique<TapeKernel>(std::move(plan)); }

}  // namespace infem::cpu
