// Kernels from arrays of type SOURCE to arrays of type REAL; WIDE is the wider of the two.

INFEM_KERNEL(THREADS) void NAMED(assign)(int64 size, OUT(REAL) y, WIDE a, IN(SOURCE) x) {
  SET_ENTRIES(REAL, y, size, a * x[i])
}

INFEM_KERNEL(THREADS) void NAMED(combine)(int64 size, OUT(REAL) y, WIDE a, IN(SOURCE) x, WIDE b) {
  SET_ENTRIES(REAL, y, size, a * x[i] + b * y[i])
}

// 2^lane_bits neighbouring threads share a row, so that they read its entries side by side.
INFEM_KERNEL(THREADS) void NAMED(multiply_sparse)(int row_count, int lane_bits, OUT(REAL) y, double a,
                                                  IN(int) INFEM_RESTRICT rows, IN(int) INFEM_RESTRICT offsets,
                                                  IN(int) INFEM_RESTRICT columns, IN(double) INFEM_RESTRICT values,
                                                  IN(SOURCE) x, double b, UPDATE_PARAMETERS(REAL)) {
  INFEM_SHARED double sums[THREADS];
  const int lanes = 1 << lane_bits;
  const int lane = INFEM_THREAD_X & (lanes - 1);
  const int64 row = THREAD_INDEX >> lane_bits;
  double sum = 0;
  if (row < row_count) {
    const unsigned end = offsets[row + 1];
    if (values) {
      for (unsigned k = (unsigned)offsets[row] + lane; k < end; k += lanes) sum += values[k] * x[columns[k]];
    } else {
      for (unsigned k = (unsigned)offsets[row] + lane; k < end; k += lanes) sum += x[columns[k]];
    }
  }
  sums[INFEM_THREAD_X] = sum;
  INFEM_BARRIER();
  if (row < row_count && lane == 0) {
    for (int other = 1; other < lanes; ++other) sum += sums[INFEM_THREAD_X + other];
    const int64 target = rows ? rows[row] : row;
    const REAL product = (REAL)(b == 0 ? a * sum : a * sum + b * y[target]);
    y[target] = UPDATED(y, target, product);
  }
}
