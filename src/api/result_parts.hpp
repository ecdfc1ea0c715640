#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/problem_parts.hpp"

// What the results of a Problem hold.
namespace infem::api {

struct Hessian::Parts {
  std::shared_ptr<Problem::Parts> problem;
  std::shared_ptr<const NumberedModel> numbered;
  std::shared_ptr<const Linearization> point;
  HessianKind kind;
  bool has_prior = true;  ///< else it is that of the point's misfit alone
};

struct Posterior::Parts {
  std::shared_ptr<Problem::Parts> problem;
  std::shared_ptr<const NumberedModel> numbered;
  std::optional<ModelGroups> groups;
  LaplaceRequest request;
  Numbers mean;
  std::optional<LaplacePosterior> gaussian{};
  std::optional<Variances> variances{};
  std::vector<VarianceTrace> traces{};  ///< found with the variances

  [[nodiscard]] const infem::Prior& prior() const { return groups ? groups->prior() : numbered->model.prior(); }
  [[nodiscard]] const LaplacePosterior& posterior() const { return gaussian.value(); }
  [[nodiscard]] const Numbering& numbering() const { return numbered->parameters(); }
  [[nodiscard]] Reporter& log() const { return problem->setup.log(); }
};

}  // namespace infem::api
