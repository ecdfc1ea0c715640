#include "api/tracing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "infem/errors.hpp"

namespace infem::api {
namespace {

/// The names of the function that this thread is tracing.
class TracedNames final : public Names {
 public:
  explicit TracedNames(const form::Lookup& lookup) : lookup_(lookup), outer_(std::exchange(innermost(), this)) {}
  TracedNames(const TracedNames&) = delete;
  TracedNames& operator=(const TracedNames&) = delete;
  ~TracedNames() override { innermost() = outer_; }

  static const TracedNames*& innermost() {
    thread_local const TracedNames* names = nullptr;
    return names;
  }

  [[nodiscard]] Traced operator[](std::string_view name) const override {
    const std::string key(name);
    return traced(used_.emplace(key, lookup_.named(key)).first->second);
  }
  [[nodiscard]] int dimension() const override { return lookup_.dimension; }
  [[nodiscard]] const std::map<std::string, form::Tensor>& used() const { return used_; }

 private:
  const form::Lookup& lookup_;
  const TracedNames* outer_;
  mutable std::map<std::string, form::Tensor> used_;
};

struct LastTrace {
  std::optional<form::Tensor> value;
  std::map<std::string, form::Tensor> used;
};

}  // namespace

form::TracedFunction traced_once(Function function) {
  return [function = std::move(function), last = std::make_shared<LastTrace>()](const form::Lookup& lookup) {
    const auto is_unchanged = [&](const auto& name) { return lookup.named(name.first) == name.second; };
    if (!last->value || !std::ranges::all_of(last->used, is_unchanged)) {
      const TracedNames names(lookup);
      const Traced value = function(names);
      *last = {tensor_of(value), names.used()};
    }
    return last->value.value();
  };
}

int traced_dimension(const char* caller) {
  if (const TracedNames* names = TracedNames::innermost()) return names->dimension();
  throw InputError(fmt::format("{} exists only inside a function that infem traces, such as a residual", caller));
}

}  // namespace infem::api
