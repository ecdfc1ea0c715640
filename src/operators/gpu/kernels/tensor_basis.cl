// Sum factorisation for one component with NODES_X nodes along each axis. A thread owns the column of points along z
// above one point of the x-y plane, so it contracts along z in registers, with no barrier however many points there
// are. In 2D the y axis has one node and one point. On a face, z is the axis across it.
//
// The tables X_VALUES to Z_SLOPES are [point][node]. A column is [kind][node along z], where the kinds are the value
// and the derivatives along x and y.

#define LINES (NODES_Y * NODES_X)
// [value or slope][point along x][line along x], with an odd stride against bank conflicts
#define LINE(kind, x, line) TILE(offset + ((kind) * POINTS_X + (x)) * (LINES | 1) + (line))

INFEM_FUNCTION int NAMED(node)(Thread thread, int i, int j, int k) {
  return i * (ACROSS == 0 ? NODES_X : 1) + j * (ACROSS == 2 ? NODES_X : LINES) +
         k * (ACROSS == 0 ? 1 : (ACROSS == 1 ? NODES_X : LINES));
}

// Reads the component from `vector`, where it starts at entry `first` of the cell, and contracts it along x.
INFEM_FUNCTION void NAMED(stage_lines)(Thread thread, int offset, int wanted, IN(real) vector, Entries entries,
                                       int first) {
  FOR_SHARE(line, LINES) {
    real nodes[NODES_X];
    FOR(i, NODES_X) {
      nodes[i] = vector[index_of(entries, first + NAMED(node)(thread, i, line % NODES_Y, line / NODES_Y))];
    }
    FOR(x, POINTS_X) {
      real value = 0, slope = 0;
      FOR(i, NODES_X) {
        value += X_VALUES[x * NODES_X + i] * nodes[i];
        slope += X_SLOPES[x * NODES_X + i] * nodes[i];
      }
      LINE(0, x, line) = value;
      if (HAS(wanted, 1)) LINE(1, x, line) = slope;
    }
  }
}

// Contracts the staged lines along y.
INFEM_FUNCTION void NAMED(load_column)(Thread thread, int offset, int wanted, real* column) {
  const int x = thread.section % POINTS_X, y = POINTS_Y == 1 ? 0 : thread.section / POINTS_X;
  FOR(k, NODES_X) {
    FOR(kind, 3) column[kind * NODES_X + k] = 0;
    FOR(j, NODES_Y) {
      const real value = LINE(0, x, k * NODES_Y + j);
      column[k] += Y_VALUES[y * NODES_Y + j] * value;
      if (HAS(wanted, 1)) column[NODES_X + k] += Y_VALUES[y * NODES_Y + j] * LINE(1, x, k * NODES_Y + j);
      column[2 * NODES_X + k] += Y_SLOPES[y * NODES_Y + j] * value;
    }
  }
}

INFEM_FUNCTION void NAMED(from_column)(Thread thread, int z, const real* column, real* slots) {
  FOR(slot, 4) slots[slot] = 0;
  FOR(k, NODES_X) {
    FOR(kind, 3) slots[kind] += Z_VALUES[z * NODES_X + k] * column[kind * NODES_X + k];
    slots[3] += Z_SLOPES[z * NODES_X + k] * column[k];
  }
}

// For components whose columns find no room in the registers: contracts along z first, anew for each plane of points.
INFEM_FUNCTION void NAMED(stage_plane)(Thread thread, int offset, int wanted, IN(real) vector, Entries entries,
                                       int first, int z) {
  FOR_SHARE(node, LINES) {
    real value = 0, slope = 0;
    FOR(k, NODES_X) {
      const real entry = vector[index_of(entries, first + NAMED(node)(thread, node % NODES_X, node / NODES_X, k))];
      value += Z_VALUES[z * NODES_X + k] * entry;
      slope += Z_SLOPES[z * NODES_X + k] * entry;
    }
    TILE(offset + node) = value;
    if (HAS(wanted, 3)) TILE(offset + LINES + node) = slope;
  }
}

INFEM_FUNCTION void NAMED(from_plane)(Thread thread, int offset, int wanted, real* slots) {
  const int x = thread.section % POINTS_X, y = thread.section / POINTS_X;
  FOR(slot, 4) slots[slot] = 0;
  INFEM_NO_UNROLL for (int j = 0; j < NODES_Y; ++j) {
    real value = 0, along_x = 0, along_z = 0;
    FOR(i, NODES_X) {
      value += X_VALUES[x * NODES_X + i] * TILE(offset + j * NODES_X + i);
      along_x += X_SLOPES[x * NODES_X + i] * TILE(offset + j * NODES_X + i);
      if (HAS(wanted, 3)) along_z += X_VALUES[x * NODES_X + i] * TILE(offset + LINES + j * NODES_X + i);
    }
    slots[0] += Y_VALUES[y * NODES_Y + j] * value;
    slots[1] += Y_VALUES[y * NODES_Y + j] * along_x;
    slots[2] += Y_SLOPES[y * NODES_Y + j] * value;
    slots[3] += Y_VALUES[y * NODES_Y + j] * along_z;
  }
}

// The transpose of `from_column`.
INFEM_FUNCTION void NAMED(accumulate)(Thread thread, int given, int z, const real* slots, real* column) {
  FOR(k, NODES_X) {
    FOR(kind, 3) {
      if (HAS(given, kind)) column[kind * NODES_X + k] += Z_VALUES[z * NODES_X + k] * slots[kind];
    }
    if (HAS(given, 3)) column[k] += Z_SLOPES[z * NODES_X + k] * slots[3];
  }
}

// The transpose of `load_column`. In 3D the columns meet in shared memory, behind the lines.
INFEM_FUNCTION void NAMED(unload_column)(Thread thread, int offset, int given, const real* column) {
#if NODES_Y == 1 && POINTS_Y == 1
  FOR(kind, 2) FOR(k, NODES_X) LINE(kind, thread.section, k) = column[kind * NODES_X + k];
#else
#define COLUMN(kind, k, section) \
  TILE(offset + 2 * POINTS_X * (LINES | 1) + ((kind) * NODES_X + (k)) * SECTIONS + (section))
  FOR(kind, 3) {
    if (kind == 0 || HAS(given, kind)) FOR(k, NODES_X) COLUMN(kind, k, thread.section) = column[kind * NODES_X + k];
  }
  INFEM_BARRIER();
  FOR_SHARE(item, POINTS_X * NODES_X) {
    const int x = item % POINTS_X, k = item / POINTS_X;
    real values[NODES_Y] = {0}, slopes[NODES_Y] = {0};
    FOR(y, POINTS_Y) FOR(j, NODES_Y) {
      values[j] += Y_VALUES[y * NODES_Y + j] * COLUMN(0, k, y * POINTS_X + x);
      if (HAS(given, 1)) slopes[j] += Y_VALUES[y * NODES_Y + j] * COLUMN(1, k, y * POINTS_X + x);
      if (HAS(given, 2)) values[j] += Y_SLOPES[y * NODES_Y + j] * COLUMN(2, k, y * POINTS_X + x);
    }
    FOR(j, NODES_Y) {
      LINE(0, x, k * NODES_Y + j) = values[j];
      if (HAS(given, 1)) LINE(1, x, k * NODES_Y + j) = slopes[j];
    }
  }
#undef COLUMN
#endif
}

// Takes the columns back to the nodes. Every thread of the block must call it.
INFEM_FUNCTION void NAMED(finish)(Thread thread, int given, const real* column, bool writes,
                                  INFEM_GLOBAL real* results) {
  const int offset = 0;
  INFEM_BARRIER();
  NAMED(unload_column)(thread, offset, given, column);
  INFEM_BARRIER();
  FOR_SHARE(line, LINES) {
    real nodes[NODES_X] = {0};
    FOR(x, POINTS_X) FOR(i, NODES_X) {
      nodes[i] += X_VALUES[x * NODES_X + i] * LINE(0, x, line);
      if (HAS(given, 1)) nodes[i] += X_SLOPES[x * NODES_X + i] * LINE(1, x, line);
    }
    if (writes) FOR(i, NODES_X) results[NAMED(node)(thread, i, line % NODES_Y, line / NODES_Y) * BATCH] = nodes[i];
  }
}

#undef LINE
#undef LINES
