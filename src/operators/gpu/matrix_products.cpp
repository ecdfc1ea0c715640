#include "operators/gpu/matrix_products.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

namespace infem::gpu {
namespace {

/// Of both the rows and the columns. Smaller matrices compile quickly as they are, and stay in registers.
constexpr std::size_t least_rolled_size = 8;

/// What an instruction reads, by value: the slot of an input or a number, or else the slot count plus the index of the
/// instruction that wrote it.
struct Reads {
  int a = 0, b = 0, c = 0;
  int scope = -1;  ///< where the innermost loop around it ends
};

/// A chain of instructions that add up numbers times values.
struct MatrixRow {
  struct Link {
    int value, slot, instruction;
    double weight;
  };
  std::vector<Link> links;
  std::optional<Link> addend;  ///< what the chain starts from
};

class MatrixRoller {
 public:
  MatrixRoller(const form::Tape& tape, const std::vector<std::string>& names)
      : tape_(tape), names_(names), reads_(tape.code.size()), uses_(tape.slot_count() + tape.code.size()) {
    std::vector<int> values(tape.slot_count());
    std::iota(values.begin(), values.end(), 0);
    for (int i = 0; const auto& [opcode, result, a, b, c, detail] : tape.code) {
      reads_[i] = {values[a], values[b], values[c]};
      for (int k = 0; k < form::operand_count(opcode); ++k) ++uses_[values[std::array{a, b, c}[k]]];
      if (form::has_result(opcode)) values[result] = tape.slot_count() + i;
      if (form::has_result(opcode) && result < tape.first_temporary()) ++uses_[values[result]];
      for (int k = i - detail; opcode == form::Opcode::repeat && k < i; ++k) {
        if (reads_[k].scope < 0) reads_[k].scope = i;
      }
      ++i;
    }
  }

  std::vector<std::optional<std::string>> roll(std::vector<double>& numbers) && {
    statements_.resize(tape_.code.size());
    std::map<std::pair<int, std::vector<int>>, std::vector<MatrixRow>> products;  // by scope and vector
    for (auto& [end, row] : find_rows()) {
      if (row.links.size() < least_rolled_size) continue;
      std::vector<int> vector;
      for (const MatrixRow::Link& link : row.links) vector.push_back(link.value);
      std::ranges::sort(vector);
      products[{reads_[end].scope, vector}].push_back(std::move(row));
    }
    for (const auto& [key, rows] : products) {
      if (rows.size() >= least_rolled_size) write_product(rows, numbers);
    }
    return std::move(statements_);
  }

 private:
  /// By their last instruction.
  [[nodiscard]] std::map<int, MatrixRow> find_rows() const {
    std::map<int, MatrixRow> rows;
    const auto is_number = [&](int slot) { return slot >= tape_.first_number() && slot < tape_.first_output(); };
    for (int i = 0; i < std::ssize(tape_.code); ++i) {
      const auto& [opcode, result, a, b, c, detail] = tape_.code[i];
      const bool adds = opcode == form::Opcode::multiply_add;
      if ((!adds && opcode != form::Opcode::multiply) || is_number(a) == is_number(b)) continue;
      MatrixRow row;
      const int before = reads_[i].c - tape_.slot_count();
      if (adds && rows.contains(before) && uses_[reads_[i].c] == 1 && reads_[before].scope == reads_[i].scope) {
        row = std::move(rows.extract(before).mapped());
      } else if (adds) {
        row.addend = {reads_[i].c, c, i, 1};
      }
      row.links.push_back({is_number(a) ? reads_[i].b : reads_[i].a, is_number(a) ? b : a, i,
                           tape_.numbers[(is_number(a) ? a : b) - tape_.first_number()]});
      rows.emplace(i, std::move(row));
    }
    return rows;
  }

  void append(int instruction, const std::string& text) {
    statements_[instruction] = statements_[instruction].value_or("") + text;
  }

  /// A copy of the value, made where the chain read it, since its slot may be reused.
  std::string held(const MatrixRow::Link& link) {
    std::string name = fmt::format("held{}", held_count_++);
    append(link.instruction, fmt::format("const real {} = {}; ", name, names_[link.slot]));
    return name;
  }

  /// All rows are computed where the first one ends, since by then the whole vector is known.
  void write_product(std::vector<MatrixRow> rows, std::vector<double>& numbers) {
    const std::size_t offset = numbers.size();
    std::vector<int> ends;
    for (MatrixRow& row : rows) {
      ends.push_back(row.links.back().instruction);
      std::ranges::stable_sort(row.links, {}, &MatrixRow::Link::value);
      for (const MatrixRow::Link& link : row.links) {
        numbers.push_back(link.weight);
        append(link.instruction, "");
      }
    }
    std::vector<std::string> terms;
    for (const MatrixRow::Link& link : rows.front().links) {
      terms.push_back(fmt::format("sum += weights[{}] * {};", terms.size(), held(link)));
    }
    append(ends.front(), fmt::format("real product{0}[{1}]; INFEM_NO_UNROLL for (int row = 0; row < {1}; ++row) {{ "
                                     "const INFEM_GLOBAL real* weights = numbers + {0} + row * {2}; real sum = 0; {3} "
                                     "product{0}[row] = sum; }} ",
                                     offset, rows.size(), terms.size(), fmt::join(terms, " ")));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string addend = rows[i].addend ? " + " + held(*rows[i].addend) : "";
      append(ends[i], fmt::format("{} = product{}[{}]{};", names_[tape_.code[ends[i]].result], offset, i, addend));
    }
  }

  const form::Tape& tape_;
  const std::vector<std::string>& names_;
  std::vector<Reads> reads_;
  std::vector<int> uses_;  // of each value
  std::vector<std::optional<std::string>> statements_;
  int held_count_ = 0;
};

}  // namespace

std::vector<std::optional<std::string>> roll_matrix_products(const form::Tape& tape,
                                                             const std::vector<std::string>& names,
                                                             std::vector<double>& numbers) {
  return MatrixRoller(tape, names).roll(numbers);
}

}  // namespace infem::gpu
