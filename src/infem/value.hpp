#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "infem/traced.hpp"

namespace infem::api {

using Numbers = std::vector<double>;

/// Numbers in row-major order. Points are [point][axis].
struct Array {
  std::vector<std::size_t> shape;
  Numbers values;
};

/// An expression as a function. It is called once, with traced values, when a problem is made.
using Function = std::function<Traced(const Names&)>;

/// A field that cannot be traced. It gets the points of many nodes, and returns [point] or [point][component]. Each
/// rank calls it with its own nodes, once for each mesh that it builds. It should throw nothing but InputError.
struct NodeFunction {
  std::function<Array(const Array& points)> values;
};

class Value;
/// Keys with their values, in order.
using Named = std::vector<std::pair<std::string, Value>>;

/// Whatever a key of a problem file can hold, or a function in place of an expression, or an Array in place of nested
/// lists. It remembers where it was written, for error messages. Nothing is checked until a problem is made.
class Value {
 public:
  using List = std::vector<Value>;
  using Content = std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Named,
                               std::shared_ptr<const Array>, Function, NodeFunction>;
  /// Where it is written. With std::source_location, some lists in braces do not link under GCC 15 at -O0.
  struct Place {
    const char* file;
    unsigned line;
    static constexpr Place current(const char* in = __builtin_FILE(), unsigned at = __builtin_LINE()) {
      return {in, at};
    }
  };

  /// A key that is not given, so that its default holds.
  Value() = default;
  /// `place` starts the errors about it. A relative path in it starts from `folder`.
  Value(Content content, std::string place, std::filesystem::path folder)
      : content_(std::move(content)), place_(std::move(place)), folder_(std::move(folder)) {}

  // NOLINTBEGIN(google-explicit-constructor): keys are set with plain literals
  template <std::same_as<bool> Bool>
  Value(Bool flag, Place at = Place::current()) : Value(at, flag) {}
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Value(Integer number, Place at = Place::current()) : Value(at, static_cast<std::int64_t>(number)) {}
  template <std::floating_point Real>
  Value(Real number, Place at = Place::current()) : Value(at, static_cast<double>(number)) {}
  Value(const char* text, Place at = Place::current()) : Value(at, std::string(text)) {}
  Value(std::string text, Place at = Place::current()) : Value(at, std::move(text)) {}
  Value(const std::filesystem::path& path, Place at = Place::current()) : Value(at, path.string()) {}
  Value(std::initializer_list<Value> list, Place at = Place::current()) : Value(at, List(list)) {}
  Value(Named table, Place at = Place::current()) : Value(at, std::move(table)) {}
  template <std::convertible_to<Value> Item>
  Value(const std::vector<Item>& list, Place at = Place::current()) : Value(at, List(list.begin(), list.end())) {}
  Value(Array array, Place at = Place::current()) : Value(at, std::make_shared<const Array>(std::move(array))) {}
  Value(const Numbers& numbers, Place at = Place::current()) : Value(Array{{numbers.size()}, numbers}, at) {}
  template <std::invocable<const Names&> Lambda>
  Value(Lambda function, Place at = Place::current()) : Value(at, Function(std::move(function))) {}
  Value(NodeFunction function, Place at = Place::current()) : Value(at, std::move(function)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] bool is_given() const { return !std::holds_alternative<std::monostate>(content_); }
  [[nodiscard]] const Content& content() const { return content_; }
  [[nodiscard]] const std::string& place() const { return place_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// The entry of a table, which is added if it is missing. Throws InputError if this is given and is no table.
  Value& operator[](std::string_view key);

 private:
  Value(const Place& at, Content content);

  Content content_;
  std::string place_;
  std::filesystem::path folder_;
};

}  // namespace infem::api
