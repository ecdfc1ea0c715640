// A stencil on the lines of a box; the lanes are neighbouring nodes.
#include "operators/cpu/simd/kernels.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

template <class Real, int Neighbours>
class LineProduct {
 public:
  LineProduct(const StencilJob<Real>& job, const StencilLine& line)
      : line_(line), weights_(job.weights[line.weights]), x_(job.x), y_(job.y + line.start), last_(job.line_size - 1) {}

  void run() const {
    constexpr int lanes = pack_lanes<Real>;
    one_node<1, 3>(0, weights_.first);
    one_node<0, 2>(last_, weights_.last);
    int node = 1;
    if (last_ <= lanes) {
      for (; node < last_; ++node) one_node<0, 3>(node, weights_.between);
      return;
    }
    for (; node + 3 * lanes < last_; node += 4 * lanes) packs<4>(node);
    for (; node < last_; node += 2 * lanes) packs<2>(node);
  }

 private:
  /// With the places [Begin, End) of the three along x.
  template <int Begin, int End>
  void one_node(int node, const Real (*weights)[3]) const {
    const Real own = x_[line_.start + node];
    Real sums[3] = {0, weights[0][1] * own, 0};
    unrolled<Neighbours>([&](int k) {
      const Real* near = x_ + line_.neighbours[k] + node;
      unrolled<End - Begin>([&](int i) { sums[Begin + i] += weights[k][Begin + i] * (near[Begin + i - 1] - own); });
    });
    y_[node] = sums[0] + sums[2] + sums[1];
  }

  /// Several at once, to share the weights and hide latency. A pack that would pass the end of the line moves back.
  template <int Count>
  void packs(int first) const {
    std::ptrdiff_t nodes[Count];
    Pack<Real> own[Count];
    Pack<Real> sums[Count];
    unrolled<Count>([&](int j) {
      const int node = first + j * pack_lanes<Real>;
      nodes[j] = node + pack_lanes<Real> > last_ ? last_ - pack_lanes<Real> : node;
      own[j] = load(x_ + line_.start + nodes[j]);
      sums[j] = weights_.between[0][1] * own[j];
    });
#pragma GCC unroll 1
    for (int k = 0; k < Neighbours; ++k) {
      const Real* near = x_ + line_.neighbours[k];
      unrolled<3>([&](int i) {
        const Pack<Real> weight = broadcast(weights_.between[k][i]);
        unrolled<Count>([&](int j) { sums[j] += weight * (load(near + nodes[j] + i - 1) - own[j]); });
      });
    }
    unrolled<Count>([&](int j) { store(y_ + nodes[j], sums[j]); });
  }

  const StencilLine& line_;
  const StencilWeights<Real>& weights_;
  const Real* x_;
  Real* y_;
  int last_;
};

}  // namespace

template <class Real>
[[gnu::flatten]] void apply_stencil(const StencilJob<Real>& job, std::int32_t begin, std::int32_t end,
                                    void* /*scratch*/) {
  for (std::int32_t line = begin; line < end; ++line) {
    if (job.neighbour_count == 3) {
      LineProduct<Real, 3>(job, job.lines[line]).run();
    } else {
      LineProduct<Real, 9>(job, job.lines[line]).run();
    }
  }
}

template void apply_stencil(const StencilJob<float>&, std::int32_t, std::int32_t, void*);
template void apply_stencil(const StencilJob<double>&, std::int32_t, std::int32_t, void*);

}  // namespace infem::cpu::INFEM_SIMD
