// What the vector kernels share. The host defines the sizes THREADS, DEPTH, MOST_XS and MOST_YS, and then repeats each
// file of kernels with its types defined and NAMED(name) giving the names a suffix.
#define IN(type) const INFEM_GLOBAL type*
#define OUT(type) INFEM_GLOBAL type*

#define THREAD_INDEX ((int64)INFEM_BLOCK_X * THREADS + INFEM_THREAD_X)

// Block `block` of `blocks` takes every `blocks`-th tile of THREADS * depth entries. This thread's entries in a tile
// are first + k * THREADS, so that neighbouring threads touch neighbouring entries.
#define FOR_TILES(first, size, depth, block, blocks) \
  INFEM_NO_UNROLL                                    \
  for (int64 first = (int64)(block) * (THREADS * (depth)) + INFEM_THREAD_X; first < (size); \
       first += (int64)(blocks) * (THREADS * (depth)))

// An entry beyond the end reads the thread's first one again, which keeps branches away from the loads.
#define ENTRY(first, k, size) ((first) + (k) * THREADS < (size) ? (first) + (k) * THREADS : (first))

// y[i] = value, an expression in i. All loads of a tile come before its stores: a compiler would not move them there,
// since y may be an operand, and a card needs several in flight to reach its bandwidth.
#define SET_ENTRIES(type, y, size, value)                          \
  FOR_TILES(first, size, DEPTH, INFEM_BLOCK_X, INFEM_BLOCKS_X) {   \
    type results[DEPTH];                                           \
    INFEM_UNROLL for (int k = 0; k < DEPTH; ++k) {                 \
      const int64 i = ENTRY(first, k, size);                       \
      results[k] = (type)(value);                                  \
    }                                                              \
    INFEM_UNROLL for (int k = 0; k < DEPTH; ++k) {                 \
      if (first + k * THREADS < (size)) y[first + k * THREADS] = results[k]; \
    }                                                              \
  }
