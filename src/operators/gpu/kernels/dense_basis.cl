// One component of an element with NODES nodes and no tensor structure. TABLE is [slot][point][node]; the threads that
// read one of its entries are neighbours, so it is broadcast from the cache.

#define SHAPE(slot, point, node) TABLE[((slot) * POINTS + (point)) * NODES + (node)]

// Reads the component from `vector`, where it starts at entry `first` of the cell.
INFEM_FUNCTION void NAMED(stage_nodes)(Thread thread, int offset, IN(real) vector, Entries entries, int first) {
  FOR_SHARE(node, NODES) TILE(offset + node) = vector[index_of(entries, first + node)];
}

INFEM_FUNCTION void NAMED(from_nodes)(Thread thread, int offset, int wanted, int point, real* slots) {
  FOR(slot, 4) slots[slot] = 0;
  INFEM_NO_UNROLL for (int node = 0; node < NODES; ++node) {
    FOR(slot, 4) {
      if (HAS(wanted, slot)) slots[slot] += SHAPE(slot, point, node) * TILE(offset + node);
    }
  }
}

// Each thread adds the points of this step to the sums of its own nodes. Every thread of the block must call it.
INFEM_FUNCTION void NAMED(accumulate)(Thread thread, int given, int step, const real* slots, real* sums) {
  const int offset = TILE_SIZE - 4 * SECTIONS;
  INFEM_BARRIER();
  FOR(slot, 4) {
    if (HAS(given, slot)) TILE(offset + slot * SECTIONS + thread.section) = slots[slot];
  }
  INFEM_BARRIER();
  INFEM_NO_UNROLL for (int other = 0; other < SECTIONS && step * SECTIONS + other < POINTS; ++other) {
    FOR(turn, TURNS(NODES)) FOR(slot, 4) {
      const int node = turn * SECTIONS + thread.section;
      if (HAS(given, slot) && node < NODES) {
        sums[turn] += SHAPE(slot, step * SECTIONS + other, node) * TILE(offset + slot * SECTIONS + other);
      }
    }
  }
}

INFEM_FUNCTION void NAMED(finish)(Thread thread, int given, const real* sums, bool writes, INFEM_GLOBAL real* results) {
  FOR(turn, TURNS(NODES)) {
    const int node = turn * SECTIONS + thread.section;
    if (writes && node < NODES) results[node * BATCH] = sums[turn];
  }
}

#undef SHAPE
