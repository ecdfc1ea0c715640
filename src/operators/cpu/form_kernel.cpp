#include <utility>

#include "base/random.hpp"
#include "operators/cpu/factory.hpp"
#include "operators/cpu/tables.hpp"

namespace infem::cpu {
namespace {

class TapeKernel final : public FormKernel {
 public:
  explicit TapeKernel(FormPlan plan) : plan_(std::move(plan)), slot_arrays_(plan_.tape.slot_count(), -1) {
    for (const FieldAccess& access : plan_.fields) add_field(access);
    for (std::size_t i = 0; i < plan_.inputs.size(); ++i) slot_arrays_[i] = array_for(plan_.inputs[i]);
    if (integrates()) add_field(plan_.test);
    for (std::int32_t output = 0; output < plan_.tape.output_count; ++output) {
      slot_arrays_[plan_.tape.first_output() + output] =
          integrates() ? use_slot(fields_.back(), plan_.test_slots[output]) : array_count_++;
    }
    if (randoms_.empty()) return;
    for (const std::int32_t cell : plan_.cells->cells) cell_ids_.push_back(plan_.mesh->cell_ids[cell]);
    cell_ids_.resize(static_cast<std::size_t>(plan_.cells->batch_count()) * batch_size, 0);
  }

  void run(std::span<const Reals> vectors, std::uint64_t key, Reals output) const override {
    std::vector<FormField> fields;
    for (const BoundField& field : fields_) {
      const Reals vector = fields.size() < vectors.size() ? vectors[fields.size()] : output;
      fields.push_back({{field.indices, field.tables.view(), static_cast<int>(field.slots.size())},
                        field.slots.data(),
                        field.first_array,
                        static_cast<double*>(vector.handle)});
    }
    std::vector<RandomInput> randoms = randoms_;
    for (RandomInput& random : randoms) random.key = random_key(key, random.key);
    const form::Tape& tape = plan_.tape;
    const FormJob job{.points = static_cast<int>(plan_.weights.size()),
                      .cell_count = plan_.cells->size(),
                      .fields = fields.data(),
                      .field_count = static_cast<int>(vectors.size()),
                      .test = integrates() ? &fields.back() : nullptr,
                      .stored = static_cast<double*>(output.handle),
                      .weights = plan_.weights.data(),
                      .weight_array = weight_array,
                      .randoms = randoms.data(),
                      .random_count = static_cast<int>(randoms.size()),
                      .cell_ids = cell_ids_.data(),
                      .array_count = array_count_,
                      .code = tape.code.data(),
                      .instruction_count = static_cast<int>(tape.code.size()),
                      .numbers = tape.numbers.data(),
                      .first_number = tape.first_number(),
                      .first_output = tape.first_output(),
                      .first_temporary = tape.first_temporary(),
                      .slot_count = tape.slot_count(),
                      .slot_arrays = slot_arrays_.data()};
    const std::size_t packs = array_count_ * plan_.weights.size() +
                              static_cast<std::size_t>(tape.slot_count()) * tape_points + contraction_packs_;
    const auto work = [&](std::int32_t begin, std::int32_t end, void* scratch) {
      kernels().form(job, begin, end, scratch);
    };
    if (!integrates()) return run_independent(plan_.cells->batch_count(), packs, work);
    BatchRestriction::of(plan_.test.restriction).run(BatchRestriction::Cells::all, packs, work);
  }

 private:
  struct BoundField {
    BatchIndices indices;
    OwnedTables<double> tables;
    std::vector<SlotMask> slots;
    int first_array;
  };
  static constexpr int weight_array = 0;

  [[nodiscard]] bool integrates() const { return plan_.test.restriction != nullptr; }

  void add_field(const FieldAccess& access) {
    fields_.push_back({BatchRestriction::of(access.restriction).indices(), OwnedTables<double>(access.basis),
                       std::vector<SlotMask>(access.components, 0), array_count_});
    array_count_ += access.slot_count();
    contraction_packs_ = std::max(contraction_packs_, access.basis.nodes + 2 * fields_.back().tables.view().work_size);
  }

  static int use_slot(BoundField& field, int slot) {
    want_slot(field.slots, field.tables.view().dimension, slot);
    return field.first_array + slot;
  }

  int array_for(const FormPlan::Input& input) {
    using Kind = FormPlan::Input::Kind;
    if (input.kind == Kind::weight) return weight_array;
    if (input.kind == Kind::field) return use_slot(fields_[input.index], input.slot);
    randoms_.push_back({array_count_, static_cast<std::uint64_t>(input.index)});
    return array_count_++;
  }

  FormPlan plan_;
  std::vector<BoundField> fields_;  // the inputs, then the test field
  std::vector<RandomInput> randoms_;
  std::vector<std::uint64_t> cell_ids_;
  std::vector<int> slot_arrays_;
  int array_count_ = 1;
  int contraction_packs_ = 0;
};

}  // namespace

std::unique_ptr<FormKernel> Factory::make(FormPlan plan) const { return std::make_unique<TapeKernel>(std::move(plan)); }

}  // namespace infem::cpu
