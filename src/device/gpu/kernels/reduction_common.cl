// A reduction has two stages: each block reduces its tiles to one partial result, and then one block for each result
// reduces those. The order depends only on the length of the vectors.

// Reduces `count` rows of THREADS values, each into its first entry.
INFEM_FUNCTION void reduce_rows(INFEM_LOCAL double* rows, int count, int take_largest) {
  INFEM_NO_UNROLL for (int width = THREADS / 4; width > 0; width /= 4) {
    INFEM_BARRIER();
    for (int task = INFEM_THREAD_X; task < count * width; task += THREADS) {
      INFEM_LOCAL double* at = rows + task / width * THREADS + task % width;
      const double a = at[0], b = at[width], c = at[2 * width], d = at[3 * width];
      at[0] = take_largest ? fmax(fmax(a, b), fmax(c, d)) : (a + b) + (c + d);
    }
  }
  INFEM_BARRIER();
}

// partials is [results][count]; none is negative if the largest is taken.
INFEM_KERNEL(THREADS) void finish_reduction(int count, int take_largest, IN(double) INFEM_RESTRICT partials,
                                            OUT(double) INFEM_RESTRICT results, int first_result) {
  INFEM_SHARED double row[THREADS];
  double value = 0;
  for (int k = INFEM_THREAD_X; k < count; k += THREADS) {
    const double partial = partials[INFEM_BLOCK_X * count + k];
    value = take_largest ? fmax(value, partial) : value + partial;
  }
  row[INFEM_THREAD_X] = value;
  reduce_rows(row, 1, take_largest);
  if (INFEM_THREAD_X == 0) results[first_result + INFEM_BLOCK_X] = row[0];
}

// A CgStep, with the first stage of the residual's squared norms before and after it. `rounded` may be null.
INFEM_KERNEL(THREADS) void take_step(int64 size, OUT(double) x, int x_is_zero, double x_step, IN(double) direction,
                                     OUT(double) residual, double residual_step, IN(double) image, OUT(float) rounded,
                                     OUT(double) partials, int first_result) {
  INFEM_SHARED double rows[2 * THREADS];
  double before = 0, after = 0;
  FOR_TILES(first, size, DEPTH, INFEM_BLOCK_X, INFEM_BLOCKS_X) {
    double new_x[DEPTH], old_residual[DEPTH], new_residual[DEPTH];
    INFEM_UNROLL for (int k = 0; k < DEPTH; ++k) {
      const int64 i = ENTRY(first, k, size);
      new_x[k] = (x_is_zero ? 0 : x[i]) + x_step * direction[i];
      old_residual[k] = residual[i];
      new_residual[k] = old_residual[k] + residual_step * image[i];
    }
    INFEM_UNROLL for (int k = 0; k < DEPTH; ++k) {
      const int64 i = first + k * THREADS;
      if (i < size) {
        x[i] = new_x[k];
        residual[i] = new_residual[k];
        if (rounded) rounded[i] = (float)new_residual[k];
        before += old_residual[k] * old_residual[k];
        after += new_residual[k] * new_residual[k];
      }
    }
  }
  rows[INFEM_THREAD_X] = before;
  rows[THREADS + INFEM_THREAD_X] = after;
  reduce_rows(rows, 2, 0);
  if (INFEM_THREAD_X < 2) {
    partials[(first_result + INFEM_THREAD_X) * INFEM_BLOCKS_X + INFEM_BLOCK_X] = rows[INFEM_THREAD_X * THREADS];
  }
}

// OpenCL 1.2 cannot keep addresses of buffers in memory, so lists of MOST_XS and MOST_YS vectors are spelt out.
#define EIGHT(F, a) F(a##0), F(a##1), F(a##2), F(a##3), F(a##4), F(a##5), F(a##6), F(a##7)
#define XS(F) EIGHT(F, x0), EIGHT(F, x1), EIGHT(F, x2), EIGHT(F, x3)
#define YS(F) EIGHT(F, y0)
#define AS_INPUT(name) IN(REAL) INFEM_RESTRICT name
#define AS_OUTPUT(name) OUT(REAL) name
#define AS_VALUE(name) name

// part = the `which`-th `count` of `all`, with constant indices only, so that both lists stay out of memory.
#define PICK(part, count, which, all, total)                                       \
  INFEM_UNROLL for (int k = 0; k < (total); ++k) {                                 \
    if (k < (count) || k / (count) == (which)) part[k % (count)] = all[k];         \
  }
