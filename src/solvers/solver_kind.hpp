#pragma once

#include <cstdint>

namespace infem {

enum class SolverKind : std::uint8_t {
  automatic,  ///< by size and structure; moves to a safer solver when one stalls
  multigrid,  ///< Krylov with matrix-free multigrid: lower orders, coarser meshes, then AMG
  amg,        ///< Krylov with AMG on the assembled matrix
  direct,     ///< sparse factorisation, gathered on one rank
};

}  // namespace infem
