#include "operators/systems/facet_form.hpp"

#include <utility>

#include "form/calculus.hpp"
#include "operators/systems/mirrors.hpp"

namespace infem {

FacetForm::FacetForm(const std::vector<FacetIntegral>& integrals, FormSpaces spaces, std::string test)
    : spaces_(std::move(spaces)), test_(std::move(test)) {
  for (FacetIntegral integral : integrals) {
    integral.density = integral.mirrors->on_side_a(integral.density, integral.face, spaces_);
    const auto tested_by = [&](const std::string& name) -> std::optional<LinearForm> {
      if (!form::depends_on_field(integral.density, name)) return std::nullopt;
      return LinearForm({{integral.density, integral.domain, integral.degree}}, spaces_, name);
    };
    parts_.push_back({integral, tested_by(test_), tested_by(Mirrors::name_of(test_))});
  }
}

void FacetForm::add_to(Vector& load, const FieldValues& values) const {
  for (const auto& [integral, on_a, on_b] : parts_) {
    FieldValues both = values;
    const auto images = integral.mirrors->bind(integral.density, integral.face, spaces_, {test_}, both);
    if (on_a) load.add(1, on_a->evaluate(both));
    if (on_b) integral.mirrors->add_transpose(*spaces_.fields.at(test_), integral.face, on_b->evaluate(both), load);
  }
}

}  // namespace infem
