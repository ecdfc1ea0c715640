#include "operators/gpu/pass_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <embedded/cell_common.hpp>
#include <embedded/cell_pass.hpp>
#include <embedded/dense_basis.hpp>
#include <embedded/tensor_basis.hpp>
#include "infem/errors.hpp"
#include "operators/gpu/context.hpp"

namespace infem::gpu {
namespace {

/// What a thread's columns and the slots at one point may take, of the 1020 bytes in its registers.
constexpr int register_bytes = 600;
/// What the addresses and loads of each component take of that, once some are read by planes.
constexpr int plane_bytes = 24;
/// A block that stays below this leaves room for several more on its multiprocessor.
constexpr std::size_t modest_shared_bytes = 32768;

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }

using Macros = std::vector<std::pair<std::string, std::string>>;

std::string definitions(const Macros& macros) {
  std::string text;
  for (const auto& [name, value] : macros) text += fmt::format("#define {} {}\n", name, value);
  return text;
}

/// The body of a macro.
class Statements {
 public:
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text += " \\\n  " + fmt::format(format, std::forward<Arguments>(arguments)...);
  }
  void barrier() { add("INFEM_BARRIER();"); }

  std::string text;
};

/// One component of a field, as a kernel reads or tests it.
struct Component {
  const Basis* basis;
  int field, first_entry;
  unsigned mask = 0;
  std::vector<std::pair<int, int>> links{};  // the kernel's slot, and the input or output that it is

  /// Reals in registers.
  [[nodiscard]] int column_size() const {
    const unsigned kinds = (mask | mask >> 3U) & 7U;
    return std::popcount(kinds) * basis->line_nodes;
  }
};

class PassWriter {
 public:
  PassWriter(const PointCode& code, std::span<const FieldAccess> fields, const FieldAccess* test, int points,
             Precision precision)
      : code_(code), fields_(fields), test_(test), points_(points), precision_(precision) {
    result_.numbers = code.numbers;
    arrange_threads(test != nullptr ? &test->basis : (fields.empty() ? nullptr : &fields.front().basis));
    for (int field = 0; field < std::ssize(fields); ++field) {
      std::vector<Component> components = components_of(fields[field], field);
      for (int i = 0; i < std::ssize(code.inputs); ++i) {
        if (code.inputs[i].field == field) link(components, code.inputs[i].slot, i);
      }
      std::ranges::copy_if(components, std::back_inserter(inputs_), [](const Component& c) { return c.mask != 0; });
    }
    if (test != nullptr) tests_ = components_of(*test, 0);
    for (int i = 0; i < std::ssize(code.test_slots); ++i) link(tests_, code.test_slots[i], i);
  }

  PassSource write(const GpuLimits& limits) && {
    declare_fields();
    if (is_tensor_) {
      read_tensor_fields(limits);
    } else {
      read_dense_fields(limits);
    }
    write_results();
    result_.text = source_head(precision_) + definitions(pass_macros()) + std::string(embedded::cell_common) +
                   constants_ + bases_ + fmt::to_string(fmt::join(code_.functions, "")) +
                   std::string(embedded::cell_pass);
    return std::move(result_);
  }

 private:
  void arrange_threads(const Basis* basis) {
    is_tensor_ = basis != nullptr && basis->is_tensor_product();
    if (!is_tensor_) {
      const int work = std::max(points_, test_ != nullptr ? divide_up(test_->basis.nodes, 4) : 1);
      result_.sections = divide_up(work, divide_up(work, 16));
      return;
    }
    // With the axis across a face last, the points keep their numbers and all faces have one program.
    const auto& counts = basis->line_points;
    int& across = result_.across = basis->dimension - 1;
    for (int axis = 0; axis < basis->dimension; ++axis) {
      if (counts[axis] == 1 && counts[across] > 1) across = axis;
    }
    axes_ = {across == 0 ? 1 : 0, basis->dimension == 2 ? -1 : (across == 2 ? 1 : 2), across};
    points_x_ = counts[axes_[0]];
    on_face_ = counts[across] != points_x_;
    result_.sections = points_ / counts[across];
  }

  static std::vector<Component> components_of(const FieldAccess& access, int field) {
    std::vector<Component> components;
    for (int i = 0; i < access.components; ++i) components.push_back({&access.basis, field, i * access.basis.nodes});
    return components;
  }

  void link(std::vector<Component>& components, int slot, int index) const {
    const int slots = components.front().basis->dimension + 1;
    Component& component = components[slot / slots];
    slot %= slots;
    if (slot > 0) slot = 1 + static_cast<int>(std::ranges::find(axes_, slot - 1) - axes_.begin());
    component.mask |= 1U << slot;
    component.links.emplace_back(slot, index);
  }

  /// A table that is part of the program.
  std::string constant_table(const std::vector<double>& table) {
    const auto [known, is_new] = constant_tables_.try_emplace(table, fmt::format("table{}", constant_tables_.size()));
    if (is_new)
      constants_ += fmt::format("INFEM_CONSTANT real {}[] = {{{:a}}};\n", known->second, fmt::join(table, ", "));
    return known->second;
  }

  /// A table that arrives at run time.
  std::string passed_table(const std::vector<double>& table) {
    std::vector<double>& numbers = result_.numbers;
    const auto [known, is_new] =
        passed_tables_.try_emplace(table, fmt::format("(thread.numbers + {})", numbers.size()));
    if (is_new) numbers.insert(numbers.end(), table.begin(), table.end());
    return known->second;
  }

  Macros basis_macros(const Basis& basis) {
    if (!is_tensor_) return {{"NODES", fmt::to_string(basis.nodes)}, {"TABLE", passed_table(basis.dense)}};
    Macros macros = {{"NODES_X", fmt::to_string(basis.line_nodes)},
                     {"NODES_Y", fmt::to_string(basis.dimension == 2 ? 1 : basis.line_nodes)}};
    for (int axis = 0; axis < 3; ++axis) {
      const LineTables line = axes_[axis] < 0 ? LineTables{{1}, {0}} : basis.lines[axes_[axis]];
      for (const auto& [name, table] : {std::pair("VALUES", line.values), std::pair("SLOPES", line.slopes)}) {
        macros.emplace_back(fmt::format("{}_{}", "XYZ"[axis], name),
                            on_face_ && axis == 2 ? passed_table(table) : constant_table(table));
      }
    }
    return macros;
  }

  /// The name of a function of the component's basis, which is instantiated if need be.
  std::string function(std::string_view stem, const Component& component) {
    const Macros macros = basis_macros(*component.basis);
    const auto [known, is_new] = instances_.try_emplace(macros, instances_.size());
    if (is_new) {
      bases_ += fmt::format("#define NAMED(name) name##{}\n{}{}#undef NAMED\n", known->second, definitions(macros),
                            is_tensor_ ? embedded::tensor_basis : embedded::dense_basis);
      for (const auto& macro : macros) bases_ += fmt::format("#undef {}\n", macro.first);
    }
    return fmt::format("{}{}", stem, known->second);
  }

  void declare_fields() {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      parameters_.add(", IN(real) vector{0}, IN(unsigned) starts{0}, IN(int) indices{0}", i);
      prepare_.add("const Entries entries{0} = entries_of(starts{0}, indices{0}, {1}, batch, lane);", i,
                   fields_[i].components * fields_[i].basis.nodes);
    }
    evaluate_.add("real slots[4];");
  }

  /// Fields of one space use the same entries, so their indices are loaded once.
  [[nodiscard]] std::string place_of(const Component& input) const {
    const auto first = std::ranges::find(fields_, fields_[input.field].restriction, &FieldAccess::restriction);
    return fmt::format("vector{}, entries{}, {}", input.field, first - fields_.begin(), input.first_entry);
  }

  void take_slots(const Component& input) {
    for (const auto& [slot, index] : input.links) evaluate_.add("in[{}] = slots[{}];", index, slot);
  }

  /// Takes as many cells as fit in a block, with `tile_size_` reals of shared memory each.
  void choose_lanes(const GpuLimits& limits) {
    const std::size_t bytes = tile_size_ * size_of(precision_);
    const std::size_t most = std::min(block_threads(limits) / result_.sections, limits.shared_bytes / bytes);
    if (most == 0) {
      throw ResourceError(fmt::format(
          "a cell needs {} threads and {} bytes of shared memory, but a block of this device has {} and {}; lower "
          "quadrature_degree or the order, or use --device cpu",
          result_.sections, bytes, block_threads(limits), limits.shared_bytes));
    }
    result_.lanes = static_cast<int>(std::bit_floor(most));
  }

  void read_dense_fields(const GpuLimits& limits) {
    int offset = 0;
    for (const Component& input : inputs_) {
      prepare_.add("{}(thread, {}, {});", function("stage_nodes", input), offset, place_of(input));
      evaluate_.add("{}(thread, {}, {}, point, slots);", function("from_nodes", input), offset, input.mask);
      take_slots(input);
      offset += input.basis->nodes;
    }
    if (offset > 0) prepare_.barrier();
    tile_size_ = offset + 4 * result_.sections;
    choose_lanes(limits);
  }

  static int line_count(const Component& component) { return component.basis->nodes / component.basis->line_nodes; }

  /// Reals of shared memory.
  [[nodiscard]] int lines_size(const Component& component, bool with_slopes) const {
    return (with_slopes ? 2 : 1) * points_x_ * (line_count(component) | 1);
  }
  [[nodiscard]] int staged_size(const Component& input) const { return lines_size(input, (input.mask & 2U) != 0); }

  void read_tensor_fields(const GpuLimits& limits) {
    int room = register_bytes / static_cast<int>(size_of(precision_)) - code_.output_count -
               static_cast<int>(code_.inputs.size());
    for (const Component& test : tests_) {
      room -= test.column_size();
      const int columns = test.basis->dimension == 3 ? 3 * test.basis->line_nodes * result_.sections : 0;
      tile_size_ = lines_size(test, true) + columns;
    }
    int wanted = 0;
    for (const Component& input : inputs_) wanted += input.column_size();
    if (wanted > room) room -= static_cast<int>(inputs_.size() * plane_bytes / size_of(precision_));
    std::vector<Component> by_columns;
    std::vector<Component> by_planes;
    for (const Component& input : inputs_) {
      if (input.column_size() > room) {
        by_planes.push_back(input);
        continue;
      }
      room -= input.column_size();
      by_columns.push_back(input);
      tile_size_ = std::max(tile_size_, staged_size(input));
    }
    read_by_planes(by_planes);
    choose_lanes(limits);
    const std::size_t modest = std::min(modest_shared_bytes, limits.shared_bytes) / size_of(precision_) / result_.lanes;
    read_by_columns(by_columns, std::max(tile_size_, static_cast<int>(modest)));
  }

  void read_by_planes(std::span<const Component> inputs) {
    if (inputs.empty()) return;
    evaluate_.barrier();
    std::vector<int> offsets = {0};
    for (const Component& input : inputs) {
      evaluate_.add("{}(thread, {}, {}, {}, step);", function("stage_plane", input), offsets.back(), input.mask,
                    place_of(input));
      offsets.push_back(offsets.back() + 2 * line_count(input));
    }
    evaluate_.barrier();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      evaluate_.add("{}(thread, {}, {}, slots);", function("from_plane", inputs[i]), offsets[i], inputs[i].mask);
      take_slots(inputs[i]);
    }
    tile_size_ = std::max(tile_size_, offsets.back());
    has_planes_ = true;
  }

  /// Stages as many components at once as `capacity` allows, so that their loads are in flight together.
  void read_by_columns(std::span<const Component> inputs, int capacity) {
    for (std::size_t i = 0; i < inputs.size();) {
      if (i > 0) prepare_.barrier();
      Statements loads;
      for (int offset = 0; i < inputs.size() && offset + staged_size(inputs[i]) <= capacity; ++i) {
        const Component& input = inputs[i];
        prepare_.add("{}(thread, {}, {}, {});", function("stage_lines", input), offset, input.mask, place_of(input));
        loads.add("real column{}[{}];", i, 3 * input.basis->line_nodes);
        loads.add("{}(thread, {}, {}, column{});", function("load_column", input), offset, input.mask, i);
        evaluate_.add("{}(thread, step, column{}, slots);", function("from_column", input), i);
        take_slots(input);
        offset += staged_size(input);
        tile_size_ = std::max(tile_size_, offset);
      }
      prepare_.barrier();
      prepare_.text += loads.text;
    }
  }

  void write_results() {
    for (int i = 0; test_ == nullptr && i < code_.output_count; ++i) accumulate_.add("STORE({});", i);
    for (std::size_t i = 0; i < tests_.size(); ++i) {
      const Component& test = tests_[i];
      prepare_.add("real sums{}[{}] = {{0}};", i,
                   is_tensor_ ? 3 * test.basis->line_nodes : divide_up(test.basis->nodes, result_.sections));
      for (const auto& [slot, index] : test.links) accumulate_.add("slots[{}] = out[{}];", slot, index);
      if (test.mask != 0)
        accumulate_.add("{}(thread, {}, step, slots, sums{});", function("accumulate", test), test.mask, i);
      finish_.add("{}(thread, {}, sums{}, writes, results + {} * BATCH);", function("finish", test), test.mask, i,
                  test.first_entry);
    }
  }

  [[nodiscard]] Macros pass_macros() const {
    Statements point_function;
    for (const std::string& statement : code_.statements) point_function.add("{}", statement);
    const int steps = divide_up(points_, result_.sections);
    // Unrolling an operator's few steps puts the loads of all its coefficients in flight at once.
    const bool unroll =
        is_tensor_ && !has_planes_ && code_.coefficient_count > 0 && steps * code_.statements.size() <= 48;
    Macros macros = {{"ACROSS", on_face_ ? "thread.across" : fmt::to_string(result_.across)},
                     {"UNROLL_STEPS", unroll ? "INFEM_UNROLL" : "INFEM_NO_UNROLL"},
                     {"FIELD_PARAMETERS", parameters_.text},
                     {"PREPARE", prepare_.text},
                     {"EVALUATE", evaluate_.text},
                     {"POINT_FUNCTION", point_function.text},
                     {"ACCUMULATE", accumulate_.text},
                     {"FINISH", finish_.text}};
    const std::initializer_list<std::pair<const char*, int>> sizes = {
        {"LANES", result_.lanes},
        {"SECTIONS", result_.sections},
        {"STEPS", steps},
        {"POINTS", points_},
        {"POINTS_X", points_x_},
        {"POINTS_Y", result_.sections / points_x_},
        {"TILE_SIZE", tile_size_},
        {"INPUTS", std::max(1, static_cast<int>(code_.inputs.size()))},
        {"OUTPUTS", code_.output_count},
        {"COEFFICIENTS", code_.coefficient_count},
        {"RESULTS", test_ != nullptr ? test_->components * test_->basis.nodes : code_.output_count * points_}};
    for (const auto& [name, size] : sizes) macros.emplace_back(name, fmt::to_string(size));
    return macros;
  }

  const PointCode& code_;
  std::span<const FieldAccess> fields_;
  const FieldAccess* test_;
  int points_;
  Precision precision_;

  bool is_tensor_ = false, on_face_ = false, has_planes_ = false;
  std::array<int, 3> axes_ = {0, 1, 2};  // the reference axis that each of the kernel's is, or -1
  int points_x_ = 1;
  int tile_size_ = 1;
  std::vector<Component> inputs_, tests_;

  std::map<std::vector<double>, std::string> constant_tables_, passed_tables_;
  std::map<Macros, std::size_t> instances_;
  std::string constants_, bases_;
  Statements parameters_, prepare_, evaluate_, accumulate_, finish_;
  PassSource result_;
};

}  // namespace

PassSource pass_source(const PointCode& code, std::span<const FieldAccess> fields, const FieldAccess* test, int points,
                       Precision precision, const GpuLimits& limits) {
  return PassWriter(code, fields, test, points, precision).write(limits);
}

}  // namespace infem::gpu
