#include "study/store/fingerprint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <fstream>
#include <iterator>
#include <sstream>

#include "base/printable.hpp"
#include "form/node.hpp"

namespace infem {
namespace {

constexpr std::string_view setting_separator = "\t";
constexpr std::size_t longest_plain_value = 60, most_plain_numbers = 12;

template <class Number>
std::uint64_t digest_with(Number number, std::uint64_t earlier) {
  return digest_of({reinterpret_cast<const char*>(&number), sizeof number}, earlier);
}

/// Blanks count only between two words.
std::string without_layout(std::string_view text) {
  const auto is_of_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c > 0x7F; };
  std::string packed;
  bool follows_blank = false;
  for (const char c : text) {
    const bool is_blank = std::isspace(static_cast<unsigned char>(c)) != 0;
    if (!is_blank && follows_blank && !packed.empty() && is_of_word(packed.back()) && is_of_word(c)) packed += ' ';
    if (!is_blank) packed += c;
    follows_blank = is_blank;
  }
  return packed;
}

std::string on_one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return line;
}

std::string shortened(const std::string& text, const char* kind) {
  return text.size() <= longest_plain_value ? on_one_line(text) : fmt::format("{} #{}", kind, short_digest(text));
}

/// Whether it is a number or nested lists of them, all of one shape. A program's array is the same as its lists.
bool gather_array(const TomlValue& value, std::size_t depth, Array& array) {
  using Type = TomlValue::Type;
  const auto has_extent = [&](std::size_t axis, std::size_t extent) {
    if (axis == array.shape.size() && array.values.empty()) array.shape.push_back(extent);
    return axis < array.shape.size() && array.shape[axis] == extent;
  };
  if (value.type == Type::integer || value.type == Type::real) {
    array.values.push_back(value.type == Type::real ? value.real : static_cast<double>(value.integer));
    return depth == array.shape.size();
  }
  if (value.type != Type::list) return false;
  if (value.program) {
    const Array& given = *value.program->array;
    if (!std::ranges::all_of(given.shape, [&](std::size_t extent) { return has_extent(depth++, extent); }))
      return false;
    array.values.insert(array.values.end(), given.values.begin(), given.values.end());
    return depth == array.shape.size();
  }
  return has_extent(depth, value.children.size()) && std::ranges::all_of(value.children, [&](const TomlValue& child) {
           return gather_array(child, depth + 1, array);
         });
}

std::string array_text(const Array& array) {
  if (array.shape.size() == 1 && array.values.size() <= most_plain_numbers) {
    return fmt::format("[{}]", fmt::join(array.values, ", "));
  }
  std::uint64_t digest = digest_of("");
  for (const double number : array.values) digest = digest_with(std::isnan(number) ? HUGE_VAL : number + 0.0, digest);
  return fmt::format("array of {} #{:016x}", fmt::join(array.shape, " by "), digest);
}

/// In single precision, since the last bits differ between machines.
std::string sampled_text(const api::NodeFunction& function, const MeshSource& mesh) {
  constexpr std::size_t count = 1000;
  constexpr std::uint64_t key = 0x66696e67;
  Array points{{count, static_cast<std::size_t>(mesh.dimension)}, {}};
  for (const Point& point : mesh.random_points(count, key)) {
    points.values.insert(points.values.end(), point.begin(), point.begin() + mesh.dimension);
  }
  std::uint64_t digest = digest_of("");
  for (const double number : function.values(points).values) {
    digest = digest_with(std::isnan(number) ? HUGE_VALF : static_cast<float>(number) + 0.0F, digest);
  }
  return fmt::format("function #{:016x}", digest);
}

std::string files_text(const std::set<std::uint64_t>& digests) {
  return "file #" + short_digest(fmt::format("{}", fmt::join(digests, " ")));
}

}  // namespace

std::string short_digest(std::string_view text) { return fmt::format("{:016x}", digest_of(text)); }

std::string to_lines(const Fingerprint& fingerprint) {
  std::string lines;
  for (const auto& [key, value] : fingerprint) lines += fmt::format("{}{}{}\n", key, setting_separator, value);
  return lines;
}

Fingerprint fingerprint_from(std::string_view lines) {
  Fingerprint fingerprint;
  std::istringstream stream{std::string(lines)};
  for (std::string key, value; std::getline(stream, key, setting_separator.front()) && std::getline(stream, value);) {
    fingerprint[key] = value;
  }
  return fingerprint;
}

class InputRecord::Walk {
 public:
  Walk(const InputRecord& record, const ProblemFile& file) : record_(record), file_(file), unnamed_(record.files_) {}

  Fingerprint run() {
    for (const TomlValue& table : record_.document_.children) {
      add(table, table.key);
      if (table.type == TomlValue::Type::table) result_[table.key] = "a table";
    }
    std::set<std::uint64_t> others;  // such as the HDF5 file behind an XDMF mesh
    for (const auto& [path, digests] : unnamed_) others.insert(digests.begin(), digests.end());
    if (!others.empty()) result_["a file that another refers to"] = files_text(others);
    add_order("the states", file_.model.pde.states);
    add_order("the parameters", file_.model.parameters);
    add_order("the sets of data", file_.sets);
    add_order("the experiments", file_.model.experiments);
    return std::move(result_);
  }

 private:
  /// Only here does the order of keys mean something.
  template <class Named>
  void add_order(const std::string& title, const std::vector<Named>& items) {
    std::vector<std::string> names;
    for (const Named& item : items) names.push_back(item.name);
    if (names.size() < 2) return;
    result_["the order of " + title] = shortened(fmt::format("{}", fmt::join(names, ", ")), "names");
  }

  void add(const TomlValue& value, const std::string& key) {
    using Type = TomlValue::Type;
    Array array;
    if (value.type == Type::list && gather_array(value, 0, array)) {
      if (!array.values.empty()) result_[key] = array_text(array);
    } else if (value.type == Type::list) {
      for (std::size_t i = 0; i < value.children.size(); ++i) add(value.children[i], fmt::format("{}[{}]", key, i));
    } else if (value.type == Type::table) {
      if (value.children.empty()) result_[key] = "a table";
      for (const TomlValue& child : value.children) add(child, key + "." + on_one_line(child.key));
    } else {
      result_[key] = leaf_text(value);
    }
  }

  std::string leaf_text(const TomlValue& value) {
    using Type = TomlValue::Type;
    switch (value.type) {
      case Type::integer:  // a seed may have more digits than a double
        return std::abs(static_cast<double>(value.integer)) < 0x1p53
                   ? fmt::to_string(static_cast<double>(value.integer))
                   : fmt::to_string(value.integer);
      case Type::real:
        return fmt::to_string(value.real + 0.0);
      case Type::boolean:
        return fmt::to_string(value.boolean);
      case Type::function:
        return fmt::format("function #{:016x}", record_.traces_.at(value.program.get())->value_or(0));
      case Type::node_function:
        return sampled_text(value.program->node_function, file_.model.mesh);
      default:
        return text_or_file(value);
    }
  }

  std::string text_or_file(const TomlValue& value) {
    const std::filesystem::path path = value.folder / value.text;
    if (std::ranges::find(file_.inputs, path) == file_.inputs.end()) {
      return shortened('"' + without_layout(value.text) + '"', "text");
    }
    unnamed_.erase(path.lexically_normal());
    const auto noted = record_.files_.find(path.lexically_normal());
    if (noted != record_.files_.end()) return files_text(noted->second);
    std::ifstream stream(path, std::ios::binary);
    return files_text({digest_of(std::string(std::istreambuf_iterator<char>(stream), {}))});
  }

  const InputRecord& record_;
  const ProblemFile& file_;
  FileDigests unnamed_;
  Fingerprint result_;
};

void InputRecord::watch_functions(TomlValue& value) {
  for (TomlValue& child : value.children) watch_functions(child);
  if (value.type != TomlValue::Type::function) return;
  const Trace trace = std::make_shared<std::optional<std::uint64_t>>();
  const auto watched = [trace, function = value.program->function](const form::Lookup& lookup) {
    form::Tensor result = function(lookup);
    if (trace->has_value()) return result;
    std::uint64_t digest = digest_with(result.rank(), digest_of(""));
    for (const form::Expr& entry : result.entries()) digest = digest_with(entry.node().hash, digest);
    *trace = digest;
    return result;
  };
  value.program = std::make_shared<TomlValue::Program>(TomlValue::Program{.function = watched});
  traces_[value.program.get()] = trace;
}

ProblemFile InputRecord::read(const TomlValue& document, Purpose purpose) {
  document_ = document;
  watch_functions(document_);
  const FileRecorder recorder(files_);
  return read_problem(document_, purpose);
}

Fingerprint InputRecord::fingerprint(const ProblemFile& file) const { return Walk(*this, file).run(); }

}  // namespace infem
