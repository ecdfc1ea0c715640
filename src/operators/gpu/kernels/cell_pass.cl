// restrictᵀ · basisᵀ · point function · basis · restrict, but for the last sum: the `count` batches from place `first`
// on write their integrals to `output`, [place - first][entry][lane]. Without a test field, they write the point
// function's outputs, [batch][output][point][lane].
//
// The host defines the sizes, and the statements that call the functions of each field's basis.
INFEM_KERNEL(ROOMY(LANES * SECTIONS))
void cell_pass(int first, int count, IN(int) order, OUT(real) output, IN(real) numbers, IN(real) coefficients,
               IN(real) maps, IN(uint64) cell_ids, uint64 key, int across FIELD_PARAMETERS) {
  INFEM_SHARED real tiles[TILE_SIZE * LANES];
  const Thread thread = {tiles + INFEM_THREAD_X % LANES, numbers, INFEM_THREAD_X / LANES, across};
  const int cell = INFEM_BLOCK_X * LANES + INFEM_THREAD_X % LANES;
  const int lane = cell % BATCH;
  // Threads beyond the last batch repeat its work, since they must reach the barriers, and write nothing.
  const bool writes = cell / BATCH < count;
  const int place = writes ? cell / BATCH : count - 1;
  const int batch = batch_at(order, first + place);
  INFEM_GLOBAL real* const results = output + (int64)place * (RESULTS * BATCH) + lane;

  PREPARE
  UNROLL_STEPS for (int step = 0; step < STEPS; ++step) {
    const bool is_point = POINTS % SECTIONS == 0 || step * SECTIONS + thread.section < POINTS;
    const int point = is_point ? step * SECTIONS + thread.section : POINTS - 1;
#define COEFFICIENT(i) coefficients[((int64)batch * (COEFFICIENTS * POINTS) + (i) * POINTS + point) * BATCH + lane]
#define MAP(i, count) maps[((int64)batch * (count) + (i)) * BATCH + lane]
#define RANDOM(i) random_uniform(random_key(random_key(key, i), cell_ids[batch * BATCH + lane]), point)
#define STORE(i) \
  if (writes && is_point) results[((i) * POINTS + point) * BATCH] = out[i]
    real in[INPUTS], out[OUTPUTS];
    EVALUATE
    POINT_FUNCTION
    ACCUMULATE
  }
  FINISH
}
