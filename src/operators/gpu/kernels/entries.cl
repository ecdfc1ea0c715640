// Precedes every element kernel. The host defines `real` and BATCH, the number of cells in a batch.

#define IN(type) const INFEM_GLOBAL type* INFEM_RESTRICT
#define OUT(type) INFEM_GLOBAL type* INFEM_RESTRICT
// The argument of INFEM_KERNEL, with the fewest blocks on a multiprocessor. Left to choose that number, NVIDIA's
// assembler spills registers to fit one more.
#define ROOMY(threads) (threads), 1

// Where a vector holds the entries of one cell.
typedef struct {
  const INFEM_GLOBAL int* indices;
  int stride, shift;
} Entries;

// A batch with `width` indices has consecutive entries in its lanes and lists only the first; any other lists
// [entry][lane].
INFEM_FUNCTION Entries entries_of(IN(unsigned) starts, IN(int) indices, int width, int batch, int lane) {
  const unsigned start = starts[batch];
  const bool consecutive = starts[batch + 1] - start == (unsigned)width;
  const Entries entries = {indices + start + (consecutive ? 0 : lane), consecutive ? 1 : BATCH, consecutive ? lane : 0};
  return entries;
}

INFEM_FUNCTION int index_of(Entries entries, int entry) {
  return entries.indices[entry * entries.stride] + entries.shift;
}

// A chunk is a range of places in an order of the batches. Without `order`, that is their own.
INFEM_FUNCTION int batch_at(IN(int) order, int place) { return order ? order[place] : place; }
