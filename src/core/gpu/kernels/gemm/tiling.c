#include "gpu/kernels/gemm/tiling.h"

#include "kernels/loops.h"

enum {
  SHARED_VECTORS = 1024,  // 16 KiB
  FEWEST_LANES = 64,
  MOST_LANES = 256,
  MOST_SUMS = 16,  // vectors in a lane's registers
  FEW_ROWS = 8,
  // What fills a large GPU, what keeps most busy, and what leaves so much idle that a second pass
  // pays.
  ENOUGH_LANES = 1 << 16,
  ENOUGH_TILES = 256,
  BUSY_TILES = 96,
  FEW_TILES = 48,
  GREAT_DEPTH = 4096,  // this repays a second pass that only allows larger tiles
  // So few multiplications that reading the factors again and again costs less than waiting.
  LITTLE_WORK = 1 << 25,
};

static int32_t tiles_of(const df_gpu_gemm *g, const df_tiling *t) {
  return g->batch * df_ceil_div(g->rows, df_tile_rows(t)) *
         df_ceil_div(g->columns, df_tile_columns(t));
}

// In proportion to the time: larger blocks and tiles read less for each multiplication, but may
// hang over the edges, or be too few.
static float cost_of(const df_gpu_gemm *g, const df_tiling *t) {
  float rows = (float)df_tile_rows(t), columns = (float)df_tile_columns(t);
  float reads = 2 / (float)t->rows + 0.5f / (float)t->vectors + 8 / rows + 8 / columns;
  int32_t fewest = BUSY_TILES / (g->depth < GREAT_DEPTH ? 1 : g->depth / (GREAT_DEPTH / 4));
  int32_t tiles = tiles_of(g, t);
  float second_pass = g->depth >= GREAT_DEPTH && tiles < BUSY_TILES ? 0.25f : 0;
  return (float)(tiles > fewest ? tiles : fewest) * rows * columns * (1 + reads + second_pass);
}

static int staged_step(const df_gpu_gemm *g, const df_tiling *t) {
  int pitches = df_staged_pitch(df_tile_rows(t)) + df_staged_pitch(df_tile_columns(t));
  int step = 32;
  for (; step > 8; step /= 2) {
    int overhang = (step - g->depth % step) % step;
    if (step * pitches <= SHARED_VECTORS && overhang <= g->depth / 5) break;
  }
  return step;
}

static df_tiling staged(const df_gpu_gemm *g) {
  static const struct {
    int rows, vectors, down, across;
  } shapes[] = {{8, 2, 16, 16}, {8, 2, 16, 8}, {8, 1, 8, 16}, {8, 1, 16, 8},
                {4, 1, 8, 8},   {4, 1, 16, 4}, {4, 1, 4, 16}};
  df_tiling best = {0};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    df_tiling t = {shapes[i].rows, shapes[i].vectors, .is_staged = true, .down = shapes[i].down,
                   .across = shapes[i].across};
    if (i == 0 || cost_of(g, &t) < cost_of(g, &best)) best = t;
  }
  best.blocks = best.down * best.across;
  best.tiles = tiles_of(g, &best);
  best.step = staged_step(g, &best);
  bool is_sliced = best.blocks == FEWEST_LANES && best.tiles < ENOUGH_TILES && g->depth >= 128;
  best.slices = is_sliced ? MOST_LANES / FEWEST_LANES : 1;
  return best;
}

// Lanes read the factors for themselves, and are arranged so that their reads are coalesced.
static df_tiling direct(const df_gpu_gemm *g) {
  df_tiling t = {.rows = g->rows <= FEW_ROWS ? g->rows : 4, .vectors = 1, .down = 1, .across = 1};
  if (!g->left.is_along_k) t.rows = 4 * df_ceil_div(t.rows, 4);
  t.reads_runs = g->run > 0 && g->rows <= FEW_ROWS && t.rows * g->run <= MOST_SUMS;
  if (t.reads_runs && !g->right.is_along_k) t.vectors = g->run;
  int stride = t.reads_runs && g->right.is_along_k ? 4 * g->run : 4;
  df_factor streamed = g->columns <= 4 && g->rows > g->columns ? g->left : g->right;
  t.are_slices_adjacent = streamed.is_along_k && !t.reads_runs;

  int32_t blocks = tiles_of(g, &t);
  int most_lanes = t.rows * t.vectors > MOST_SUMS / 4 ? MOST_LANES / 2 : MOST_LANES;
  int fewest_blocks = t.are_slices_adjacent ? 1 : df_power_of_two(blocks, 8 / t.vectors);
  int wanted = ENOUGH_LANES / blocks;
  if (t.are_slices_adjacent && wanted < 8) wanted = 8;
  t.slices = df_power_of_two(df_least(wanted, g->depth / stride / 4),
                             df_least(most_lanes / fewest_blocks, FEWEST_LANES));
  t.blocks = t.slices * fewest_blocks < FEWEST_LANES ? FEWEST_LANES / t.slices : fewest_blocks;
  t.tiles = df_ceil_div(blocks, t.blocks);
  t.step = stride * t.slices;
  return t;
}

df_tiling df_tiling_of(const df_gpu_gemm *g) {
  enum { LONG_LOOP = 32, SHORT_LOOP = 8 };
  bool is_thin = g->rows <= FEW_ROWS || g->columns <= 4 || g->depth <= 4 ||
                 (int64_t)g->rows * g->columns <= 256;
  df_tiling t = is_thin ? direct(g) : staged(g);
  int64_t work = (int64_t)g->batch * g->rows * g->columns * g->depth;
  if (t.is_staged && t.tiles < FEW_TILES && work <= LITTLE_WORK) t = direct(g);
  int32_t steps = df_ceil_div(g->depth, t.step);
  bool is_split = t.tiles < (g->depth < GREAT_DEPTH ? FEW_TILES : BUSY_TILES) && steps > LONG_LOOP;
  int64_t parts = is_split ? df_least(ENOUGH_TILES / t.tiles, steps / SHORT_LOOP) : 1;
  t.span = df_ceil_div(steps, parts) * t.step;
  t.parts = df_ceil_div(g->depth, t.span);
  return t;
}
