#include "kernels/fft/plan.h"

#include "base/alloc.h"
#include "kernels/fft/fft.h"
#include "kernels/fft/rows.h"
#include "kernels/loops.h"
#include "kernels/vector_math.h"

// e^(-2 pi i k / n), rounded once. Quarter turns are taken off first, so they are exact.
static DF_NO_INLINE void write_root(float *re, float *im, int64_t k, int64_t n) {
  int64_t quarters = (8 * k + n) / (2 * n);
  double angle = DF_PI / 2 * (double)(4 * k - quarters * n) / (double)n;
  float cosine = (float)cos(angle), sine = (float)sin(angle);
  float cycle[] = {cosine, 0 - sine, -cosine, sine};
  *re = cycle[(size_t)quarters % 4];
  *im = cycle[(size_t)(quarters + 1) % 4];
}

// Sets number `index` of an array of quads.
static void write_lane(df_quad *quads, int64_t index, int64_t k, int64_t n) {
  float *re = (float *)(quads + index / 4) + index % 4;
  write_root(re, re + 4, k, n);
}

// Chooses the passes, and gives how many twiddles they have; 0 if a prime factor is too large. Odd
// radices come first, where they read and write in order, and a lone 2 last.
static DF_NO_INLINE int64_t factorise(df_stockham *lanes, int length) {
  *lanes = (df_stockham){.length = length};
  int64_t twiddles = 1;
  DF_AS_WRITTEN
  for (int passes = 0; length > 1; passes++) {
    int radix = 3;
    DF_AS_WRITTEN
    while (radix <= DF_LARGEST_RADIX && length % radix != 0) radix += 2;
    if (radix > DF_LARGEST_RADIX) radix = length % 4 == 0 ? 4 : 2;
    if (length % radix != 0) return 0;
    lanes->radices[passes] = (uint8_t)radix;
    length /= radix;
    twiddles += radix + (int64_t)(radix - 1) * length;
  }
  return twiddles;
}

static void write_twiddles(const df_stockham *lanes, float *next) {
  int length = lanes->length;
  for (const uint8_t *radix = lanes->radices; *radix; length /= *radix++) {
    DF_AS_WRITTEN
    for (int k = 0; k < *radix; k++, next += 2) write_root(next, next + 1, k, *radix);
    for (int j = 0; j < length / *radix; j++) {
      DF_AS_WRITTEN
      for (int k = 1; k < *radix; k++, next += 2)
        write_root(next, next + 1, (int64_t)j * k, length);
    }
  }
}

// The length of the lanes for a convolution of `length` terms: of the multiples of 4 with no factor
// above 5 that are long enough, the one whose passes cost the least. The costs are measured times
// for a term, in proportion.
static int convolution_lanes(int length) {
  enum { COST_2 = 5, COST_3 = 11, COST_5 = 15, COST_OF_THE_REST = 35 };
  int64_t least = (2 * (int64_t)length + 2) / 4, best = 0, best_cost = INT64_MAX;
  for (int64_t fives = 4, cost_5 = COST_OF_THE_REST; fives < 5 * least; fives *= 5) {
    for (int64_t threes = fives, cost_3 = cost_5; threes < 5 * least; threes *= 3) {
      int64_t size = threes, cost = cost_3;
      DF_AS_WRITTEN
      for (; size < least; size *= 2) cost += COST_2;
      if (size * cost < best_cost) best = size, best_cost = size * cost;
      cost_3 += COST_3;
    }
    cost_5 += COST_5;
  }
  return (int)best;
}

// The filter is the conjugate of the chirp, for k of either sign, wrapped around. It also divides
// by the length of the convolution, for the transform back.
static bool write_chirp(df_fft_plan *plan) {
  int64_t length = plan->length, wrap = 4 * (int64_t)plan->lanes.length;
  df_quad *filter = df_new(df_quad, wrap / 2);
  if (!filter) return false;
  DF_AS_WRITTEN
  for (int64_t k = 0; k < length; k++) {
    int64_t power = k * k % (2 * length);
    write_lane(plan->chirp, k, power, 2 * length);
    write_lane(filter, k, 2 * length - power, 2 * length);
    write_lane(filter, k == 0 ? 0 : wrap - k, 2 * length - power, 2 * length);
  }
  df_fft_filter_spectrum(plan, filter);
  DF_AS_WRITTEN
  for (int j = 0; j < plan->lanes.length; j++) {
    plan->spectrum[j].re /= (float)wrap;
    plan->spectrum[j].im /= (float)wrap;
  }
  df_free(filter);
  return true;
}

static const df_class plan_class = {.name = "plan of a Fourier transform"};

static df_fft_plan *new_plan(int length, bool is_for_reals) {
  df_fft_method method = length % 4 == 0 && length >= 16 ? DF_FFT_INTERLEAVED : DF_FFT_BATCHED;
  df_stockham lanes;
  int64_t twiddles = factorise(&lanes, method == DF_FFT_BATCHED ? length : length / 4);
  if (twiddles == 0) {
    method = DF_FFT_CHIRP;
    twiddles = factorise(&lanes, convolution_lanes(length));
  }
  // The sizes of the tables, which follow the plan in its block.
  int64_t header = sizeof(df_fft_plan) / sizeof(df_quad) + 1;
  int64_t groups = method == DF_FFT_BATCHED ? 0 : (lanes.length + 3) / 4;
  int64_t chirp = method == DF_FFT_CHIRP ? length / 4 + 1 : 0, spectrum = chirp ? lanes.length : 0;
  int64_t untangling = is_for_reals ? length / 2 + 2 : 0;
  uint64_t bytes = sizeof(df_quad) * (uint64_t)(header + 3 * groups + chirp + spectrum) +
                   2 * sizeof(float) * (uint64_t)(untangling + twiddles);
  df_fft_plan *plan = df_object_alloc(&plan_class, bytes, (size_t)bytes);
  if (!plan) return NULL;
  plan->bytes = (size_t)bytes;
  plan->length = length;
  plan->is_for_reals = is_for_reals;
  plan->method = method;
  plan->across = (df_quad *)plan + header;
  plan->chirp = plan->across + 3 * groups;
  plan->spectrum = plan->chirp + chirp;
  plan->untangling = (float *)(plan->spectrum + spectrum);
  plan->lanes = lanes;
  plan->lanes.twiddles = plan->untangling + 2 * untangling;

  write_twiddles(&lanes, plan->untangling + 2 * untangling);
  DF_AS_WRITTEN
  for (int64_t i = 0; i < 12 * groups; i++) {
    // The last group may overlap the one before.
    int64_t term = df_least((int)(i / 12 * 4), lanes.length - 4) + i % 4, lane = 1 + i / 4 % 3;
    write_lane(plan->across, i, term * lane, 4 * (int64_t)lanes.length);
  }
  DF_AS_WRITTEN
  for (int64_t k = 0; k < untangling; k++) {
    float *z = plan->untangling + 2 * k;
    write_root(z, z + 1, 2 * k + length, 4 * (int64_t)length);
  }
  if (chirp == 0 || write_chirp(plan)) return plan;
  df_release(plan);
  return NULL;
}

enum { MOST_PLANS = 16, MOST_BYTES = 16 << 20 };

static struct {
  df_mutex lock;
  uint64_t clock;
  df_fft_plan *plans[MOST_PLANS];
  uint64_t last_used[MOST_PLANS];
} cache;

static df_fft_plan *find(int length, bool is_for_reals) {
  DF_AS_WRITTEN
  for (int i = 0; i < MOST_PLANS; i++) {
    df_fft_plan *plan = cache.plans[i];
    if (!plan || plan->length != length || plan->is_for_reals < is_for_reals) continue;
    cache.last_used[i] = ++cache.clock;
    return df_retain(plan);
  }
  return NULL;
}

// Drops the plans that were used longest ago until those left have at most `room` bytes, and gives
// a slot that is free.
static DF_NO_INLINE int make_room(size_t room) {
  for (;;) {
    size_t held = 0;
    int oldest = -1, vacant = -1;
    DF_AS_WRITTEN
    for (int i = 0; i < MOST_PLANS; i++) {
      if (!cache.plans[i]) {
        vacant = i;
        continue;
      }
      held += cache.plans[i]->bytes;
      if (oldest < 0 || cache.last_used[i] < cache.last_used[oldest]) oldest = i;
    }
    if (held <= room && vacant >= 0) return vacant;
    df_fft_plan *dropped = cache.plans[oldest];
    cache.plans[oldest] = NULL;
    df_release(dropped);
  }
}

// The lock is not held while a plan is made, so two threads may make the same one.
df_fft_plan *df_fft_plan_for(int length, bool is_for_reals) {
  df_lock(&cache.lock);
  df_fft_plan *plan = find(length, is_for_reals);
  df_unlock(&cache.lock);
  if (plan) return plan;
  plan = new_plan(length, is_for_reals);
  if (!plan || plan->bytes > MOST_BYTES) return plan;
  df_lock(&cache.lock);
  int slot = make_room(MOST_BYTES - plan->bytes);
  cache.plans[slot] = df_retain(plan);
  cache.last_used[slot] = ++cache.clock;
  df_unlock(&cache.lock);
  return plan;
}

void df_fft_forget_plans(void) {
  df_lock(&cache.lock);
  make_room(0);
  df_unlock(&cache.lock);
}
