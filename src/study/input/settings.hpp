#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "study/input/toml_value.hpp"

// Typed, checked views of a TomlValue, which must outlive them. Each throws an InputError that names the place and the
// key, what was expected and what was found.
namespace infem {

using Names = std::vector<std::string>;
class SettingsTable;

class Setting {
 public:
  /// `path` is the dotted key, empty for the whole file.
  explicit Setting(const TomlValue& value, std::string path = "") : value_(&value), path_(std::move(path)) {}

  [[nodiscard]] const std::string& key() const { return value_->key; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// "file:line: key"
  [[nodiscard]] std::string origin() const;
  [[noreturn]] void fail(std::string_view message) const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

  [[nodiscard]] bool is_table() const { return value_->type == TomlValue::Type::table; }
  [[nodiscard]] bool is_list() const { return value_->type == TomlValue::Type::list; }
  /// A list that a program gave as an array.
  [[nodiscard]] bool is_array() const { return is_list() && value_->program; }
  [[nodiscard]] bool is_text() const { return value_->type == TomlValue::Type::text; }
  [[nodiscard]] bool is_number() const;
  [[nodiscard]] bool is_function() const { return value_->type == TomlValue::Type::function; }
  [[nodiscard]] bool is_node_function() const { return value_->type == TomlValue::Type::node_function; }

  [[nodiscard]] bool boolean() const;
  /// Takes 1e3 too.
  [[nodiscard]] std::int64_t large_integer(std::int64_t least, std::int64_t most = INT64_MAX) const;
  [[nodiscard]] int integer(int least, int most) const { return static_cast<int>(large_integer(least, most)); }
  /// Finite.
  [[nodiscard]] double real() const;
  [[nodiscard]] double positive() const;
  [[nodiscard]] const std::string& text() const;
  /// The text as a path, from the folder of the file that it is in.
  [[nodiscard]] std::filesystem::path file() const { return value_->folder / text(); }
  [[nodiscard]] const form::TracedFunction& function() const;
  [[nodiscard]] const api::NodeFunction& node_function() const;
  /// From a number, nested lists of numbers, or a program's array of any size. Each is finite, or NaN if `has_gaps`.
  [[nodiscard]] std::shared_ptr<const Array> array(bool has_gaps = false) const;

  /// The index in `words` of the text, whatever its letter case. The words in `unsupported` are refused as such.
  [[nodiscard]] std::size_t word(const Names& words, const Names& unsupported = {}) const;
  void require_word(const std::string& only, const Names& unsupported = {}) const { (void)word({only}, unsupported); }
  template <typename Value>
  [[nodiscard]] Value choice(const std::vector<std::pair<std::string, Value>>& choices,
                             const Names& unsupported = {}) const {
    Names words;
    for (const auto& choice : choices) words.push_back(choice.first);
    return choices[word(words, unsupported)].second;
  }

  [[nodiscard]] std::vector<Setting> list() const;
  /// `of` names the entries for a message: "coordinates".
  [[nodiscard]] std::vector<Setting> list(int size, std::string_view of) const;
  /// The entries of a list; any other value stands for a list of one.
  [[nodiscard]] std::vector<Setting> one_or_more() const;
  /// The entries of a table whose keys the user chooses.
  [[nodiscard]] std::vector<Setting> entries() const;
  /// Refuses at once any key not in `keys`, so that a misspelt key is reported as that and not as a missing one.
  [[nodiscard]] SettingsTable table(const Names& keys, const Names& unsupported = {}) const;

 private:
  friend class SettingsTable;
  [[nodiscard]] std::string path_of(std::string_view key) const;
  [[nodiscard]] std::string description() const;
  void append_numbers(Array& array, std::size_t depth) const;

  const TomlValue* value_;
  std::string path_;
};

/// A table whose keys are all known.
class SettingsTable {
 public:
  [[nodiscard]] const Setting& self() const { return self_; }
  [[nodiscard]] std::optional<Setting> find(std::string_view key) const;
  /// `advice` ends the message if the key is missing.
  [[nodiscard]] Setting at(std::string_view key, std::string_view advice = "") const;
  /// Fails with `reason` at the first of `keys` that is given.
  void refuse(const Names& keys, const std::string& reason) const;

 private:
  friend class Setting;
  explicit SettingsTable(Setting self) : self_(std::move(self)) {}

  Setting self_;
};

}  // namespace infem
