#include "device/gpu/vector_sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <embedded/entrywise.hpp>
#include <embedded/mixed.hpp>
#include <embedded/reduction_common.hpp>
#include <embedded/reductions.hpp>
#include <embedded/updates.hpp>
#include <embedded/vector_common.hpp>

namespace infem::vector_sources {
namespace {

constexpr Precision single = Precision::float32;
constexpr Precision wide = Precision::float64;

std::string_view type_name(Precision precision) { return precision == single ? "float" : "double"; }

std::string common() {
  return fmt::format("#define THREADS {}\n#define DEPTH {}\n#define MOST_XS {}\n#define MOST_YS {}\n{}", threads, depth,
                     most_xs, most_ys, embedded::vector_common);
}

std::string instance(std::string_view text, Precision result, Precision source) {
  return fmt::format(
      "#define REAL {}\n#define SOURCE {}\n#define WIDE {}\n#define NAMED(name) {}\n{}"
      "#undef REAL\n#undef SOURCE\n#undef WIDE\n#undef NAMED\n",
      type_name(result), type_name(source), type_name(std::max(result, source)), kernel_name("name##", result, source),
      text);
}

std::string in_each_precision(std::string_view text) {
  return instance(text, single, single) + instance(text, wide, wide);
}

}  // namespace

const std::string& entrywise() {
  static const std::string source = common() + std::string(embedded::updates) + in_each_precision(embedded::entrywise) +
                                    in_each_precision(embedded::mixed) + instance(embedded::mixed, single, wide) +
                                    instance(embedded::mixed, wide, single);
  return source;
}

const std::string& reductions() {
  static const std::string source =
      common() + std::string(embedded::reduction_common) + in_each_precision(embedded::reductions);
  return source;
}

std::string kernel_name(std::string_view stem, Precision result, Precision source) {
  return fmt::format("{}_{}_{}", stem, type_name(result), type_name(source));
}

}  // namespace infem::vector_sources
