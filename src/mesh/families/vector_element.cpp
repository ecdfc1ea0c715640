#include "mesh/families/vector_element.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <mfem.hpp>

#include "mesh/files/point_algebra.hpp"

namespace infem {
namespace {

template <class Nedelec, class RaviartThomas>
std::unique_ptr<mfem::FiniteElement> either_element(Family family, int order) {
  if (family == Family::hcurl) return std::make_unique<Nedelec>(order);
  return std::make_unique<RaviartThomas>(order - 1);
}

std::unique_ptr<mfem::FiniteElement> make_mfem_element(Shape shape, Family family, int order) {
  constexpr std::array makers = {either_element<mfem::ND_TriangleElement, mfem::RT_TriangleElement>,
                                 either_element<mfem::ND_QuadrilateralElement, mfem::RT_QuadrilateralElement>,
                                 either_element<mfem::ND_TetrahedronElement, mfem::RT_TetrahedronElement>,
                                 either_element<mfem::ND_HexahedronElement, mfem::RT_HexahedronElement>,
                                 either_element<mfem::ND_WedgeElement, mfem::RT_WedgeElement>};
  return makers.at(static_cast<std::size_t>(shape))(family, order);
}

/// MFEM keeps its directions private, but they are what it makes of constant fields.
std::vector<Functional> mfem_functionals(const mfem::FiniteElement& element) {
  const int dimension = element.GetDim();
  mfem::IsoparametricTransformation identity;
  identity.SetIdentityTransformation(element.GetGeomType());
  std::vector<Functional> functionals(element.GetDof());
  mfem::Vector unknowns(element.GetDof());
  for (int axis = 0; axis < dimension; ++axis) {
    mfem::Vector unit(dimension);
    unit = 0.0;
    unit[axis] = 1;
    mfem::VectorConstantCoefficient field(unit);
    element.Project(field, identity, unknowns);
    for (int i = 0; i < element.GetDof(); ++i) {
      element.GetNodes()[i].Get(functionals[i].at.data(), dimension);
      functionals[i].direction[axis] = unknowns[i];
    }
  }
  return functionals;
}

/// [function][axis]
mfem::DenseMatrix mfem_values(const mfem::FiniteElement& element, const Point& at) {
  mfem::IntegrationPoint point{};
  point.Set3(at.data());
  mfem::DenseMatrix values(element.GetDof(), element.GetDim());
  element.CalcVShape(point, values);
  return values;
}

/// Points within the unit triangle, `count` along each side.
std::vector<std::array<double, 2>> triangle_points(int count) {
  std::vector<std::array<double, 2>> points;
  const double* line = count > 0 ? mfem::poly1d.OpenPoints(count - 1) : nullptr;
  for (int j = 0; j < count; ++j) {
    for (int i = 0; i + j < count; ++i) {
      const double sum = line[i] + line[j] + line[count - 1 - i - j];
      points.push_back({line[i] / sum, line[j] / sum});
    }
  }
  return points;
}

/// At MFEM's points, which the symmetries of the entity only permute. The directions are made of the sides at its first
/// corner, which a Piola map carries to the same physical vectors from every cell.
std::vector<Functional> entity_functionals(Family family, int order, const std::vector<Point>& corners) {
  const Point along = mesh_files::difference(corners[1], corners[0]);
  const Point across = corners.size() == 2 ? Point{0, 0, 1} : mesh_files::difference(corners.back(), corners[0]);
  const Point normal = mesh_files::cross(along, across);
  std::vector<Functional> functionals;
  const auto add = [&](double s, double t, const Point& direction) {
    functionals.push_back({corners[0], direction});
    mesh_files::add_scaled(functionals.back().at, s, along);
    mesh_files::add_scaled(functionals.back().at, t, across);
  };
  const std::span open(mfem::poly1d.OpenPoints(order - 1), order);
  if (corners.size() == 2) {
    for (const double s : open) add(s, 0, family == Family::hcurl ? along : normal);
  } else if (corners.size() == 3 && family == Family::hdiv) {
    for (const auto [s, t] : triangle_points(order)) add(s, t, normal);
  } else if (corners.size() == 3) {
    for (const auto [s, t] : triangle_points(order - 1)) {
      add(s, t, along);
      add(s, t, across);
    }
  } else if (family == Family::hdiv) {
    for (const double t : open) {
      for (const double s : open) add(s, t, normal);
    }
  } else {
    for (const double closed : std::span(mfem::poly1d.ClosedPoints(order) + 1, order - 1)) {
      for (const double s : open) add(s, closed, along);
      for (const double t : open) add(closed, t, across);
    }
  }
  return functionals;
}

/// Leaves out what is only the rounding of a zero.
void add_function(int function, const mfem::Vector& coefficients, std::vector<BasisEntry>& basis) {
  const double noise = 1e-13 * coefficients.Normlinf();
  for (int entry = 0; entry < coefficients.Size(); ++entry) {
    if (std::abs(coefficients[entry]) > noise) basis.push_back({entry, function, coefficients[entry]});
  }
}

}  // namespace

struct VectorElement::Library {
  Library(Shape shape, Family family, int order)
      : element(make_mfem_element(shape, family, order)), functionals(mfem_functionals(*element)) {
    const Element& carrier = Element::of(shape, order);
    in_carrier.SetSize(carrier.size() * element->GetDim(), element->GetDof());
    for (int node = 0; node < carrier.size(); ++node) {
      const mfem::DenseMatrix values = mfem_values(*element, carrier.nodes()[node]);
      for (int axis = 0; axis < values.Width(); ++axis) {
        for (int i = 0; i < values.Height(); ++i) in_carrier(axis * carrier.size() + node, i) = values(i, axis);
      }
    }
  }

  [[nodiscard]] mfem::Vector coefficients(int function) const {
    mfem::Vector column;
    in_carrier.GetColumn(function, column);
    return column;
  }

  std::unique_ptr<mfem::FiniteElement> element;
  std::vector<Functional> functionals;
  mfem::DenseMatrix in_carrier;  ///< [carrier entry][function]
};

VectorElement::VectorElement(Shape shape, Family family, int order)
    : shape_(shape),
      family_(family),
      order_(order),
      library_(std::make_unique<Library>(shape, family, order)),
      mfem_numbers_(reference_entities(shape).size() + 1) {
  for (int number = 0; const Functional& functional : library_->functionals) {
    mfem_numbers_[entity_around(shape, functional.at)].push_back(number++);
  }
  for (const auto& numbers : mfem_numbers_) firsts_.push_back(firsts_.back() + static_cast<int>(numbers.size()));
}

VectorElement::~VectorElement() = default;

EntityFunctions VectorElement::within(int entity, const Entity& corners) const {
  std::vector<Point> points;
  for (const int corner : corners) points.push_back(Element::of(shape_, 1).nodes()[corner]);
  EntityFunctions result{entity_functionals(family_, order_, points), {}};
  const std::vector<int>& numbers = mfem_numbers_[entity];
  const int count = count_within(entity);
  assert(std::ssize(result.functionals) == count);

  // These functionals vanish on MFEM's functions of other entities, so a small inverse gives the dual basis.
  mfem::DenseMatrix weights(count);
  weights = 0.0;
  for (int i = 0; i < count; ++i) {
    const auto& [at, direction] = result.functionals[i];
    const mfem::DenseMatrix values = mfem_values(*library_->element, at);
    for (int j = 0; j < count; ++j) {
      for (int axis = 0; axis < values.Width(); ++axis) weights(i, j) += direction[axis] * values(numbers[j], axis);
    }
  }
  weights.Invert();
  for (int i = 0; i < count; ++i) {
    mfem::Vector sum(library_->in_carrier.Height());
    sum = 0.0;
    for (int j = 0; j < count; ++j) {
      // Both kinds of direction join corners, so the weights are small whole numbers or their halves.
      const double weight = std::round(2 * weights(j, i)) / 2;
      if (weight != 0) sum.Add(weight, library_->coefficients(numbers[j]));
    }
    add_function(first_within(entity) + i, sum, result.basis);
  }
  return result;
}

EntityFunctions VectorElement::interior() const {
  EntityFunctions result;
  for (int function = firsts_[mfem_numbers_.size() - 1]; const int number : mfem_numbers_.back()) {
    result.functionals.push_back(library_->functionals[number]);
    add_function(function++, library_->coefficients(number), result.basis);
  }
  return result;
}

}  // namespace infem
