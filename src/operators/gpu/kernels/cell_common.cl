// What the parts of cell_pass.cl share. A block works on LANES cells with SECTIONS threads for each, and a thread
// visits one point in each of STEPS steps. The cell varies fastest among the threads and in every array, so global
// accesses coalesce and neighbours in shared memory are in different banks.
//
// A component has four slots at a point: its value and three derivatives. Bit s of a mask stands for slot s. Masks and
// offsets are literals, so what depends on them folds away.

typedef struct {
  INFEM_LOCAL real* tile;  // this cell's shared memory, with a stride of LANES
  const INFEM_GLOBAL real* numbers;
  int section;
  int across;  // on a face of a tensor-product cell, the axis that it is normal to
} Thread;

#define TILE(i) thread.tile[(i) * LANES]
#define HAS(mask, slot) (((mask) >> (slot)) & 1)
#define FOR(i, count) INFEM_UNROLL for (int i = 0; i < (count); ++i)
#define TURNS(count) (((count) + SECTIONS - 1) / SECTIONS)
// Deals out `count` items among the threads of a cell.
#define FOR_SHARE(item, count)                                                             \
  for (int turn = 0, item = thread.section; turn < TURNS(count); ++turn, item += SECTIONS) \
    if (item < (count))

// Where the piece that holds x starts, among the numbers of a form::Curve. A NaN ends in the first piece.
INFEM_FUNCTION real locate_piece(const INFEM_GLOBAL real* curve, int breaks, real x) {
  int first = 0;
  INFEM_NO_UNROLL for (int size = breaks; size > 1; size -= size / 2) first += curve[first + size / 2] <= x ? size / 2 : 0;
  return breaks + 5 * (first + (curve[first] <= x ? 1 : 0));
}

// These two give the bits of base/random.hpp.
INFEM_FUNCTION uint64 random_key(uint64 key, uint64 counter) {
  uint64 bits = key + 0x9e3779b97f4a7c15UL * (counter + 1);
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
  return bits ^ (bits >> 31);
}

INFEM_FUNCTION double random_uniform(uint64 key, uint64 counter) {
  return ((double)(int64)(random_key(key, counter) >> 12) + 0.5) * 0x1p-52;
}
