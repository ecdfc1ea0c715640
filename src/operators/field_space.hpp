#pragma once

#include <memory>

#include "device/vector.hpp"
#include "operators/kernels.hpp"

namespace infem {

/// A space on a device: the layout of its vectors and the restrictions that its operators share.
class FieldSpace {
 public:
  FieldSpace(std::shared_ptr<const Space> space, const std::shared_ptr<Device>& device);

  [[nodiscard]] const Space& space() const { return *space_; }
  [[nodiscard]] const std::shared_ptr<const Space>& shared_space() const { return space_; }
  [[nodiscard]] const Mesh& mesh() const { return *space_->mesh; }
  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] const std::shared_ptr<Device>& device() const { return layout_->device(); }
  [[nodiscard]] const KernelFactory& kernels() const { return *kernels_; }

  [[nodiscard]] std::shared_ptr<const Restriction> restriction(const std::shared_ptr<const CellSet>& cells) const;
  [[nodiscard]] FieldAccess access(const std::shared_ptr<const CellSet>& cells, const Quadrature& rule) const;

 private:
  std::shared_ptr<const Space> space_;
  std::shared_ptr<const Layout> layout_;
  std::unique_ptr<KernelFactory> kernels_;
  mutable std::vector<std::pair<std::shared_ptr<const CellSet>, std::shared_ptr<const Restriction>>> restrictions_;
};

}  // namespace infem
