// Kernels on arrays of one type, REAL.

INFEM_KERNEL(THREADS) void NAMED(fill)(int64 size, OUT(REAL) y, REAL value) {
  FOR_TILES(first, size, DEPTH, INFEM_BLOCK_X, INFEM_BLOCKS_X) {
    INFEM_UNROLL for (int k = 0; k < DEPTH; ++k) y[ENTRY(first, k, size)] = value;
  }
}

INFEM_KERNEL(THREADS) void NAMED(multiply_entries)(int64 size, OUT(REAL) y, REAL a, IN(REAL) u, IN(REAL) v, REAL b) {
  if (b == 0) {
    SET_ENTRIES(REAL, y, size, a * u[i] * v[i])
  } else {
    SET_ENTRIES(REAL, y, size, a * u[i] * v[i] + b * y[i])
  }
}

INFEM_KERNEL(THREADS) void NAMED(invert_entries)(int64 size, OUT(REAL) y) {
  SET_ENTRIES(REAL, y, size, y[i] == 0 ? 0 : 1 / y[i])
}

INFEM_KERNEL(THREADS) void NAMED(square_root_entries)(int64 size, OUT(REAL) y) {
  SET_ENTRIES(REAL, y, size, sqrt(fabs(y[i])))
}

INFEM_KERNEL(THREADS) void NAMED(relax)(int64 size, OUT(REAL) previous, int previous_is_zero, IN(REAL) iterate,
                                        REAL momentum, REAL step_size, IN(REAL) inverse_diagonal, IN(REAL) load,
                                        IN(REAL) product) {
  if (previous_is_zero) {
    SET_ENTRIES(REAL, previous, size, RELAXED(i, 0, product[i]))
  } else {
    SET_ENTRIES(REAL, previous, size, RELAXED(i, previous[i], product[i]))
  }
}

INFEM_KERNEL(THREADS) void NAMED(gather)(int64 size, OUT(REAL) y, IN(REAL) x, IN(int) indices) {
  SET_ENTRIES(REAL, y, size, x[indices[i]])
}

INFEM_KERNEL(THREADS) void NAMED(zero_at)(int64 size, OUT(REAL) INFEM_RESTRICT y, IN(int) INFEM_RESTRICT indices) {
  FOR_TILES(first, size, DEPTH, INFEM_BLOCK_X, INFEM_BLOCKS_X) {
    INFEM_UNROLL for (int k = 0; k < DEPTH; ++k) y[indices[ENTRY(first, k, size)]] = 0;
  }
}
