#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/files_read.hpp"
#include "study/input/problem_file.hpp"

namespace infem {

/// Every setting by its dotted key, with a short text that stands for its value. A file stands for its content and a
/// function for what it computes. So it does not depend on paths, comments, layout or the order of keys.
using Fingerprint = std::map<std::string, std::string>;

/// One line for each setting, and back.
[[nodiscard]] std::string to_lines(const Fingerprint& fingerprint);
[[nodiscard]] Fingerprint fingerprint_from(std::string_view lines);
/// Sixteen hexadecimal digits.
[[nodiscard]] std::string short_digest(std::string_view text);

/// Watches a problem being read. It knows no key, so it covers whatever the tables come to hold.
class InputRecord {
 public:
  /// `read_problem`, once.
  [[nodiscard]] ProblemFile read(const TomlValue& document, Purpose purpose);
  /// Of what `read` returned. It calls each NodeFunction at a few points, and makes no MPI call.
  [[nodiscard]] Fingerprint fingerprint(const ProblemFile& file) const;

 private:
  class Walk;
  using Trace = std::shared_ptr<std::optional<std::uint64_t>>;
  void watch_functions(TomlValue& value);

  TomlValue document_;
  FileDigests files_;
  std::map<const TomlValue::Program*, Trace> traces_;  // what each function first gave
};

}  // namespace infem
