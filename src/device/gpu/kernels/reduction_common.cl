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
