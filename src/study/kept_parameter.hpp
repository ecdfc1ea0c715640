#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "model/pde_model.hpp"

namespace infem {

/// A parameter that outlives the device it was made on.
class KeptParameter {
 public:
  KeptParameter& operator=(Vector values) {
    on_device_ = std::move(values);
    return *this;
  }
  explicit operator bool() const { return on_device_ || on_host_; }
  void leave_device() {
    if (on_device_) on_host_ = std::exchange(on_device_, {})->to_host();
  }
  const Vector& in(const PdeModel& model) {
    if (on_device_) return *on_device_;
    return on_device_.emplace(Vector::from_host(model.prior().mean().layout(), on_host_.value()));
  }

 private:
  std::optional<Vector> on_device_;
  std::optional<std::vector<double>> on_host_;
};

}  // namespace infem
