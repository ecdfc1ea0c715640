// Kernels on lists of arrays of type REAL. The host pads a short list with its last vector, which the cache then serves.

INFEM_KERNEL(THREADS) void NAMED(largest_magnitude)(int64 size, IN(REAL) INFEM_RESTRICT x, OUT(double) partials) {
  INFEM_SHARED double row[THREADS];
  double largest = 0;
  FOR_TILES(first, size, DEPTH, INFEM_BLOCK_X, INFEM_BLOCKS_X) {
    INFEM_UNROLL for (int k = 0; k < DEPTH; ++k) {
      const double magnitude = fabs((double)x[ENTRY(first, k, size)]);
      largest = fmax(largest, magnitude == magnitude ? magnitude : INFEM_INFINITY);
    }
  }
  row[INFEM_THREAD_X] = largest;
  reduce_rows(row, 1, 1);
  if (INFEM_THREAD_X == 0) partials[INFEM_BLOCK_X] = row[0];
}

// A block sums the products of ROWS xs with COLUMNS ys in registers. The grid's first axis runs over such groups and
// its second over the entries, so blocks that run together read the same entries. partials is [xs][ys][parts].
#define INNER_PRODUCTS(name, ROWS, COLUMNS, LOADS)                                                                  \
  INFEM_KERNEL(THREADS) void NAMED(name)(int64 size, int x_count, int y_count, int parts, OUT(double) partials,    \
                                         int first_result, XS(AS_INPUT), YS(AS_INPUT)) {                           \
    INFEM_SHARED double rows[ROWS * THREADS];                                                                      \
    IN(REAL) all_xs[MOST_XS] = {XS(AS_VALUE)};                                                                     \
    IN(REAL) all_ys[MOST_YS] = {YS(AS_VALUE)};                                                                     \
    const int y_groups = (y_count + COLUMNS - 1) / COLUMNS;                                                        \
    const int x_group = INFEM_BLOCK_X / y_groups, y_group = INFEM_BLOCK_X % y_groups;                              \
    IN(REAL) xs[ROWS];                                                                                             \
    IN(REAL) ys[COLUMNS];                                                                                          \
    PICK(xs, ROWS, x_group, all_xs, ROWS == 1 ? 1 : MOST_XS)                                                       \
    PICK(ys, COLUMNS, y_group, all_ys, COLUMNS == 1 ? 1 : MOST_YS)                                                 \
    double sums[COLUMNS][ROWS] = {{0}};                                                                            \
    FOR_TILES(first, size, LOADS, INFEM_BLOCK_Y, parts) {                                                          \
      INFEM_UNROLL for (int k = 0; k < LOADS; ++k) {                                                               \
        const int64 entry = ENTRY(first, k, size);                                                                 \
        INFEM_UNROLL for (int j = 0; j < COLUMNS; ++j) {                                                           \
          const double y = ys[j][entry];                                                                           \
          const double counted = k == 0 || entry != first ? y : 0;                                                 \
          INFEM_UNROLL for (int i = 0; i < ROWS; ++i) sums[j][i] += xs[i][entry] * counted;                        \
        }                                                                                                          \
      }                                                                                                            \
    }                                                                                                              \
    INFEM_UNROLL for (int j = 0; j < COLUMNS; ++j) {                                                               \
      INFEM_UNROLL for (int i = 0; i < ROWS; ++i) rows[i * THREADS + INFEM_THREAD_X] = sums[j][i];                 \
      reduce_rows(rows, ROWS, 0);                                                                                  \
      const int x = x_group * ROWS + INFEM_THREAD_X, y = y_group * COLUMNS + j;                                    \
      if (INFEM_THREAD_X < ROWS && x < x_count && y < y_count) {                                                   \
        partials[(first_result + x * y_count + y) * parts + INFEM_BLOCK_Y] = rows[INFEM_THREAD_X * THREADS];       \
      }                                                                                                            \
      INFEM_BARRIER();                                                                                             \
    }                                                                                                              \
  }

INNER_PRODUCTS(inner_products_1x1, 1, 1, DEPTH)
INNER_PRODUCTS(inner_products_8x1, 8, 1, 1)
INNER_PRODUCTS(inner_products_8x4, 8, 4, 1)

// One entry for each thread, and eight loads at a time. weights is [MOST_XS][COLUMNS], with zeros for the padding.
#define ADD_COMBINATIONS(name, COLUMNS)                                                                             \
  INFEM_KERNEL(THREADS) void NAMED(name)(int64 size, int x_count, int y_count, IN(double) all_weights,              \
                                         int first_weight, XS(AS_INPUT), YS(AS_OUTPUT)) {                          \
    INFEM_SHARED REAL weights[MOST_XS * COLUMNS];                                                                  \
    if (INFEM_THREAD_X < MOST_XS * COLUMNS) weights[INFEM_THREAD_X] = all_weights[first_weight + INFEM_THREAD_X];  \
    INFEM_BARRIER();                                                                                               \
    IN(REAL) xs[MOST_XS] = {XS(AS_VALUE)};                                                                         \
    OUT(REAL) ys[MOST_YS] = {YS(AS_VALUE)};                                                                        \
    const int64 entry = THREAD_INDEX;                                                                              \
    if (entry >= size) return;                                                                                     \
    REAL sums[COLUMNS];                                                                                            \
    INFEM_UNROLL for (int j = 0; j < COLUMNS; ++j) sums[j] = ys[j][entry];                                         \
    INFEM_UNROLL for (int group = 0; group < MOST_XS; group += 8) {                                                \
      if (group < x_count) {                                                                                       \
        INFEM_UNROLL for (int i = group; i < group + 8; ++i) {                                                     \
          const REAL x = xs[i][entry];                                                                             \
          INFEM_UNROLL for (int j = 0; j < COLUMNS; ++j) sums[j] += weights[i * COLUMNS + j] * x;                  \
        }                                                                                                          \
      }                                                                                                            \
    }                                                                                                              \
    INFEM_UNROLL for (int j = 0; j < COLUMNS; ++j) {                                                               \
      if (j < y_count) ys[j][entry] = sums[j];                                                                     \
    }                                                                                                              \
  }

ADD_COMBINATIONS(add_combinations_1, 1)
ADD_COMBINATIONS(add_combinations_8, MOST_YS)
