// Kernels with a thread for each of their `size` results. Their sizes are arguments, so one program serves every
// element. Small matrices are stored by compressed rows: `offsets`, `columns` and `values`.

#define ITEM ((int64)INFEM_BLOCK_X * THREADS + INFEM_THREAD_X)

// The place of `value` among the ascending `list[low]` to `list[high - 1]`, or -1.
INFEM_FUNCTION int find_place(IN(int) list, int low, int high, int value) {
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (list[middle] == value) return middle;
    if (list[middle] < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return -1;
}

// Sums the cells' values of each entry in a fixed order. Without `rows`, every entry is listed.
// The arguments after `y` are a ChunkedRestriction::Finish; `face_starts` and `fixed_bits` may be null.
INFEM_KERNEL(THREADS)
void sum_cells(int64 size, IN(int) rows, IN(unsigned) offsets, IN(unsigned) sources, IN(real) cells, int overwrite,
               OUT(real) y, IN(int) face_starts, IN(int) face_rows, IN(int) face_offsets,
               IN(int) face_columns, IN(double) face_values, IN(real) x, IN(unsigned) fixed_bits,
               UPDATE_PARAMETERS(real)) {
  if (ITEM >= size) return;
  const int row = rows ? rows[ITEM] : (int)ITEM;
  const unsigned end = offsets[ITEM + 1];
  real sum = overwrite ? 0 : y[row];
  for (unsigned k = offsets[ITEM]; k < end; ++k) sum += cells[sources[k]];
  const int group = row / ROW_GROUP;
  const int face = face_starts ? find_place(face_rows, face_starts[group], face_starts[group + 1], row) : -1;
  if (face >= 0) {
    double wide = sum;
    for (int k = face_offsets[face]; k < face_offsets[face + 1]; ++k) wide += face_values[k] * x[face_columns[k]];
    sum = (real)wide;
  }
  if (fixed_bits && ((fixed_bits[row / 32] >> (row % 32)) & 1)) sum = 0;
  y[row] = UPDATED(y, row, sum);
}

// The place of an item in an array [group][index][lane].
typedef struct {
  int group, index, lane;
} Item;

INFEM_FUNCTION Item split(int64 item, int width) {
  const unsigned row = (unsigned)(item / BATCH);
  const Item parts = {(int)(row / width), (int)(row % width), (int)(item % BATCH)};
  return parts;
}

// `shape` holds the nodes along three axes, the points along them, and each term's component and coefficient. `tables`
// is [term][axis][point][node]: products of the term's two slots. A dense basis has only its first axis.
INFEM_KERNEL(ROOMY(THREADS))
void diagonal(int64 size, int first, IN(int) order, int width, int term_count, IN(int) shape, IN(real) tables,
              int coefficient_count, IN(real) coefficients, OUT(real) cells) {
  if (ITEM >= size) return;
  const Item item = split(ITEM, width);
  const int nx = shape[0], ny = shape[1], nz = shape[2], px = shape[3], py = shape[4], pz = shape[5];
  const int component = item.index / (nx * ny * nz);
  const int i = item.index % nx, j = item.index / nx % ny, k = item.index / (nx * ny) % nz;
  const int64 first_array = (int64)batch_at(order, first + item.group) * coefficient_count;
  real sum = 0;
  for (int term = 0; term < term_count; ++term) {
    if (shape[6 + 2 * term] != component) continue;
    const INFEM_GLOBAL real* along_x = tables + (int64)term * (px * nx + py * ny + pz * nz);
    const INFEM_GLOBAL real* along_y = along_x + px * nx;
    const INFEM_GLOBAL real* along_z = along_y + py * ny;
    const int64 array = first_array + shape[7 + 2 * term];
    const INFEM_GLOBAL real* at = coefficients + array * (px * py * pz * BATCH) + item.lane;
    INFEM_NO_UNROLL for (int z = 0; z < pz; ++z) {
      real plane = 0;
      INFEM_NO_UNROLL for (int y = 0; y < py; ++y) {
        real line = 0;
        for (int x = 0; x < px; ++x, at += BATCH) line += along_x[x * nx + i] * *at;
        plane += along_y[y * ny + j] * line;
      }
      sum += along_z[z * nz + k] * plane;
    }
  }
  cells[ITEM] = sum;
}

// A slot of a shape function, with derivatives along the physical axes. `shapes` is [slot][`table` entries].
INFEM_FUNCTION real physical_slot(int slot, int dimension, IN(real) map, IN(real) shapes, int table) {
  if (slot == 0) return shapes[0];
  real sum = 0;
  for (int axis = 0; axis < dimension; ++axis) {
    sum += map[(axis * dimension + slot - 1) * BATCH] * shapes[(1 + axis) * table];
  }
  return sum;
}

// For a dense basis and terms that hold physical derivatives. `terms` has each one's test slot, trial slot and
// coefficient; `numbers` has their factors and then the basis, [slot][point][node].
INFEM_KERNEL(ROOMY(THREADS))
void mapped_diagonal(int64 size, int first, IN(int) order, int width, int term_count, IN(int) terms, IN(real) numbers,
                     int coefficient_count, IN(real) coefficients, OUT(real) cells, int dimension, int nodes,
                     int points, IN(real) maps) {
  if (ITEM >= size) return;
  const Item item = split(ITEM, width);
  const int64 batch = batch_at(order, first + item.group);
  const INFEM_GLOBAL real* map = maps + batch * (dimension * dimension * BATCH) + item.lane;
  const int first_slot = item.index / nodes * (dimension + 1);
  real sum = 0;
  for (int term = 0; term < term_count; ++term) {
    const int test = terms[3 * term] - first_slot, trial = terms[3 * term + 1] - first_slot;
    if (test < 0 || test > dimension) continue;
    const int64 array = batch * coefficient_count + terms[3 * term + 2];
    for (int point = 0; point < points; ++point) {
      const INFEM_GLOBAL real* shapes = numbers + term_count + point * nodes + item.index % nodes;
      sum += numbers[term] * coefficients[(array * points + point) * BATCH + item.lane] *
             physical_slot(test, dimension, map, shapes, points * nodes) *
             physical_slot(trial, dimension, map, shapes, points * nodes);
    }
  }
  cells[ITEM] = sum;
}

// Scalar diffusion on a straight simplex of order 2, all in one thread's registers: the gradient at the corners, times
// the matrix of the condensed coefficients and the cell's metric, and back. `corners` is a literal.
#define CORNERS(i) INFEM_UNROLL for (int i = 0; i < corners; ++i)
#define AXES(i) INFEM_UNROLL for (int i = 0; i < corners - 1; ++i)
#define MIDDLE(a, b) (corners == 3 ? ((a) + (b) == 1 ? 3 : 7 - (a) - (b)) : 3 + (a) + (b) + ((a) * (b) != 0))
INFEM_FUNCTION void diffuse_simplex(int corners, int first, IN(int) order, IN(unsigned) starts, IN(int) indices,
                                    IN(real) metrics, IN(real) coefficients, IN(real) x, OUT(real) cells) {
  const int nodes = corners * (corners + 1) / 2, place = (int)(ITEM / BATCH), lane = (int)(ITEM % BATCH);
  const int batch = batch_at(order, first + place);
  const Entries entries = entries_of(starts, indices, nodes, batch, lane);
  const INFEM_GLOBAL real* metric = metrics + (int64)batch * ((nodes - corners) * BATCH) + lane;
  real u[10], weights[10], gradient[4][3];
  INFEM_UNROLL for (int node = 0; node < nodes; ++node) {
    u[node] = x[index_of(entries, node)];
    weights[node] = coefficients[((int64)batch * nodes + node) * BATCH + lane];
  }
  CORNERS(at) {
    real barycentric[4];
    CORNERS(i) barycentric[i] = i == at ? 3 * u[i] : 4 * u[MIDDLE(i, at)] - u[i];
    AXES(axis) gradient[at][axis] = barycentric[axis + 1] - barycentric[0];
  }
  INFEM_UNROLL for (int node = 0; node < nodes; ++node) u[node] = 0;
  CORNERS(at) {
    real weighted[3], flux[4] = {0, 0, 0, 0};
    AXES(axis) {
      weighted[axis] = weights[at] * gradient[at][axis];
      CORNERS(i) {
        if (i != at) weighted[axis] += (real)0.25 * weights[MIDDLE(i, at)] * (gradient[at][axis] + gradient[i][axis]);
      }
    }
    AXES(i) {
      AXES(j) flux[i + 1] += metric[(i + j + (i * j != 0) * (corners - 3)) * BATCH] * weighted[j];
      flux[0] -= flux[i + 1];
    }
    CORNERS(i) {
      u[i] += i == at ? 3 * flux[i] : -flux[i];
      if (i != at) u[MIDDLE(i, at)] += 4 * flux[i];
    }
  }
  INFEM_UNROLL for (int node = 0; node < nodes; ++node) cells[((int64)place * nodes + node) * BATCH + lane] = u[node];
}

INFEM_KERNEL(ROOMY(THREADS))
void diffuse_triangles(int64 size, int first, IN(int) order, IN(unsigned) starts, IN(int) indices, IN(real) metrics,
                       IN(real) coefficients, IN(real) x, OUT(real) cells) {
  if (ITEM < size) diffuse_simplex(3, first, order, starts, indices, metrics, coefficients, x, cells);
}

INFEM_KERNEL(ROOMY(THREADS))
void diffuse_tetrahedra(int64 size, int first, IN(int) order, IN(unsigned) starts, IN(int) indices, IN(real) metrics,
                        IN(real) coefficients, IN(real) x, OUT(real) cells) {
  if (ITEM < size) diffuse_simplex(4, first, order, starts, indices, metrics, coefficients, x, cells);
}

// One cell serves each fine entry, so no two threads add to the same.
INFEM_KERNEL(THREADS)
void interpolate(int64 size, int fine_width, IN(unsigned) fine_starts, IN(int) fine_indices, int coarse_width,
                 IN(unsigned) coarse_starts, IN(int) coarse_indices, IN(unsigned short) serves, IN(int) offsets,
                 IN(int) columns, IN(real) values, IN(real) coarse, OUT(real) fine) {
  if (ITEM >= size) return;
  const Item item = split(ITEM, fine_width);
  if (((serves[ITEM / BATCH] >> item.lane) & 1) == 0) return;
  const Entries from = entries_of(coarse_starts, coarse_indices, coarse_width, item.group, item.lane);
  real sum = 0;
  for (int k = offsets[item.index]; k < offsets[item.index + 1]; ++k) {
    sum += values[k] * coarse[index_of(from, columns[k])];
  }
  fine[index_of(entries_of(fine_starts, fine_indices, fine_width, item.group, item.lane), item.index)] += sum;
}

INFEM_KERNEL(THREADS)
void interpolate_transposed(int64 size, int first, IN(int) order, int fine_width, IN(unsigned) fine_starts,
                            IN(int) fine_indices, int coarse_width, IN(unsigned short) serves, IN(int) offsets,
                            IN(int) columns, IN(real) values, IN(real) fine, OUT(real) cells) {
  if (ITEM >= size) return;
  const Item item = split(ITEM, coarse_width);
  const int batch = batch_at(order, first + item.group);
  const Entries from = entries_of(fine_starts, fine_indices, fine_width, batch, item.lane);
  real sum = 0;
  for (int k = offsets[item.index]; k < offsets[item.index + 1]; ++k) {
    const int entry = columns[k];
    if ((serves[(int64)batch * fine_width + entry] >> item.lane) & 1) sum += values[k] * fine[index_of(from, entry)];
  }
  cells[ITEM] = sum;
}

// The matrix has a row for each child and coarse point. `sources` is [coarse batch][child][lane]; without it, each cell
// is its own child. One of the two results is null.
INFEM_KERNEL(THREADS)
void average(int64 size, int coefficient_count, int fine_points, int coarse_points, int child_count, IN(int) sources,
             IN(int) offsets, IN(int) columns, IN(double) values, real scale, IN(real) fine, OUT(float) rounded,
             OUT(real) unrounded) {
  if (ITEM >= size) return;
  const Item item = split(ITEM, coarse_points);
  const int batch = item.group / coefficient_count, coefficient = item.group % coefficient_count;
  real sum = 0;
  for (int child = 0; child < child_count; ++child) {
    const int cell = sources ? sources[(batch * child_count + child) * BATCH + item.lane] : batch * BATCH + item.lane;
    if (cell < 0) continue;
    const int64 array = (int64)(cell / BATCH) * coefficient_count + coefficient;
    const INFEM_GLOBAL real* from = fine + array * fine_points * BATCH + cell % BATCH;
    const int row = child * coarse_points + item.index;
    for (int k = offsets[row]; k < offsets[row + 1]; ++k) sum += (real)values[k] * from[columns[k] * BATCH];
  }
  if (rounded) {
    rounded[ITEM] = (float)(scale * sum);
  } else {
    unrounded[ITEM] = scale * sum;
  }
}
