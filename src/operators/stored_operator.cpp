#include "operators/stored_operator.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "operators/cpu/box_stencil.hpp"
#include "operators/face_matrix.hpp"
#include "operators/straight_simplex.hpp"

namespace infem {

BilinearPlan OperatorPattern::Part::plan(const FieldSpace& space, Precision precision) const {
  return {space.access(cells, rule), terms, coefficient_count, precision,
          is_mapped ? inverse_maps(space.mesh(), *cells) : std::vector<double>()};
}

OperatorPattern::OperatorPattern(std::shared_ptr<const FieldSpace> space,
                                 std::shared_ptr<const Constraints> constraints, std::vector<Part> parts,
                                 Precision precision, bool symmetric)
    : space_(std::move(space)),
      constraints_(std::move(constraints)),
      parts_(std::move(parts)),
      precision_(precision),
      symmetric_(symmetric) {
  for (Part& part : parts_) {
    std::ranges::stable_sort(part.terms, {}, &BilinearTerm::test_slot);
    if (!FaceMatrix::takes(part)) kernel_parts_.push_back(kernels_.size());
    kernels_.push_back(space_->kernels().make(part.plan(*space_, precision_)));
  }
  if (kernel_parts_.size() < parts_.size()) face_matrix_ = std::make_shared<FaceMatrix>(*this);
}

std::shared_ptr<const OperatorPattern> OperatorPattern::transposed() const {
  std::vector<Part> parts = parts_;
  for (Part& part : parts) {
    for (BilinearTerm& term : part.terms) std::swap(term.test_slot, term.trial_slot);
  }
  return std::make_shared<OperatorPattern>(space_, constraints_, std::move(parts), precision_, symmetric_);
}

std::shared_ptr<const OperatorPattern> OperatorPattern::on(const std::shared_ptr<Device>& device) const {
  auto space = std::make_shared<FieldSpace>(space_->shared_space(), device);
  auto constraints = constraints_->on(*space);
  return std::make_shared<OperatorPattern>(std::move(space), std::move(constraints), parts_, precision_, symmetric_);
}

StoredOperator::StoredOperator(std::shared_ptr<const OperatorPattern> pattern) : pattern_(std::move(pattern)) {
  std::vector<Buffer> buffers;
  for (const auto& part : pattern_->parts()) {
    buffers.emplace_back(layout()->device(), part.value_count() * size_of(pattern_->precision()));
  }
  coefficients_ = std::make_shared<std::vector<Buffer>>(std::move(buffers));
}

Reals StoredOperator::coefficients(std::size_t part) const {
  return {(*coefficients_)[part].handle(), pattern_->parts()[part].value_count(), pattern_->precision()};
}

std::vector<double> StoredOperator::coefficients_on_host(std::size_t part) const {
  return download(*layout()->device(), coefficients(part));
}

double StoredOperator::largest_coefficient() const {
  double largest = 0;
  for (std::size_t part = 0; part < coefficients_->size(); ++part) {
    largest = std::max(largest, layout()->device()->largest_magnitude(coefficients(part)));
  }
  return layout()->communicator().max(largest);
}

StoredOperator StoredOperator::with_pattern(std::shared_ptr<const OperatorPattern> pattern) const {
  Device& source = *layout()->device();
  Device& target = *pattern->space()->device();
  if (&source == &target) {
    StoredOperator twin = *this;
    if (pattern != pattern_) twin.matrices_.reset();
    twin.pattern_ = std::move(pattern);
    return twin;
  }
  StoredOperator copy(std::move(pattern));
  for (std::size_t part = 0; part < coefficients_->size(); ++part) {
    const Buffer& from = (*coefficients_)[part];
    void* to = copy.coefficients(part).handle;
    if (&target == cpu_device().get()) {
      source.download(from.handle(), 0, from.bytes(), to);
    } else {
      assert(&source == cpu_device().get());
      target.upload(from.handle(), to, 0, from.bytes());
    }
  }
  return copy;
}

const StoredOperator::Matrices& StoredOperator::matrices() const {
  if (matrices_) return *matrices_;
  Matrices made{cpu::make_box_stencil(*this), nullptr};
  if (!made.stencil && pattern_->face_matrix() != nullptr) made.faces = pattern_->face_matrix()->assemble(*this);
  return matrices_.emplace(std::move(made));
}

const std::vector<EntryRange>* StoredOperator::apply_locally(std::span<const Vector> xs, std::span<Vector> ys,
                                                             const Sequel& sequel) const {
  const auto& [stencil, faces] = matrices();
  const std::vector<Reals> inputs = stored_entries(xs);
  const std::vector<Reals> outputs = stored_entries(ys);
  if (stencil) {
    static const std::vector<EntryRange> nothing;
    update_ghosts(xs);
    const bool is_whole = layout()->communicator().size() == 1;
    stencil->multiply(outputs, inputs, 0, is_whole ? sequel : Sequel());
    return is_whole ? &nothing : nullptr;
  }
  const std::vector<std::size_t>& parts = pattern_->kernel_parts();
  const BilinearKernel* only = parts.size() == 1 ? &pattern_->kernel(parts.front()) : nullptr;
  const std::vector<EntryRange>* unfinished =
      only != nullptr && (!faces || only->adds_faces()) ? only->unfinished() : nullptr;
  const bool kernel_finishes = unfinished != nullptr;
  const DeviceRows* faces_in_kernel = kernel_finishes ? faces.get() : nullptr;
  const auto products = [&](std::size_t part) {
    return Products{coefficients(part), inputs, outputs, part == parts.front(), kernel_finishes ? &sequel : nullptr,
                    faces_in_kernel};
  };
  for (std::size_t i = 0; parts.empty() && i < ys.size(); ++i) ys[i].fill(0);
  layout()->begin_update(inputs);
  for (const std::size_t part : parts) pattern_->kernel(part).begin_apply(products(part));
  for (std::size_t i = 0; i < xs.size(); ++i) layout()->end_update(i, inputs[i], xs[i].owned().size);
  for (const std::size_t part : parts) pattern_->kernel(part).end_apply(products(part));
  if (faces && !kernel_finishes) faces->multiply(outputs, inputs, 1, {});
  return unfinished;
}

void StoredOperator::apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const {
  assert(xs.front().precision() == pattern_->precision() && ys.front().precision() == pattern_->precision());
  const Sequel finish{ys, sequel.updates, pattern_->constraints().get()};
  const std::vector<EntryRange>* unfinished = apply_locally(xs, ys, finish);
  sum_ghosts(ys);
  if (unfinished == nullptr) return finish.run();
  for (std::size_t column = 0; column < ys.size(); ++column) {
    for (const EntryRange range : *unfinished) finish(column, range);
  }
}

Vector StoredOperator::diagonal() const {
  Vector diagonal(layout(), pattern_->precision());
  for (std::size_t part = 0; part < coefficients_->size(); ++part) {
    pattern_->kernel(part).add_diagonal(coefficients(part), diagonal.with_ghosts());
  }
  diagonal.sum_ghosts();
  pattern_->constraints()->set_zero(diagonal);
  return diagonal;
}

}  // namespace infem
