#include "base/parallel.h"

// A part must be worth waking a thread for. Long work gets several parts for each thread, so that
// one that is late or slow takes fewer.
enum { LEAST_NANOSECONDS = 25000, AMPLE_NANOSECONDS = 1000000, MOST_PARTS_EACH = 4 };

int df_parallel_width = 1;

// Only the owner makes offers. The rest is valid for whoever has claimed a part.
static struct {
  int32_t unclaimed;
  int parts;
  df_part *body;
  void *context;
} offer;

static int32_t helping[DF_MAX_THREADS];
static int casualty;

int df_count_parts(int64_t nanoseconds) {
  int width = df_parallel_width;
  if (df_thread != 0 || width == 1 || nanoseconds / LEAST_NANOSECONDS < 2) return 1;
  if (nanoseconds / LEAST_NANOSECONDS < width) return (int)(nanoseconds / LEAST_NANOSECONDS);
  int64_t each = nanoseconds / AMPLE_NANOSECONDS / width;
  return width * (each < 1 ? 1 : each < MOST_PARTS_EACH ? (int)each : MOST_PARTS_EACH);
}

static void do_parts(void) {
  for (int32_t left; (left = df_load(&offer.unclaimed)) > 0;) {
    if (!df_replace(&offer.unclaimed, &left, left - 1)) continue;
    df_catch_up();
    offer.body(offer.context, offer.parts - left, offer.parts);
  }
}

void df_parallel_help(void) {
  if (df_load(&offer.unclaimed) == 0) return;
  df_store(&helping[df_thread], 1);
  do_parts();
  df_store(&helping[df_thread], 0);
}

static void wait_for_helper(int thread) {
  for (int turns = 0; df_load(&helping[thread]); df_back_off(&helping[thread], 1, &turns)) {
    if (!df_load(&df_deaths[thread])) continue;
    casualty = thread;
    helping[thread] = 0;
  }
}

void df_parallel_withdraw(void) {
  df_store(&offer.unclaimed, 0);
  for (int thread = 1; thread < DF_MAX_THREADS; thread++) wait_for_helper(thread);
}

void df_offer_parts(int parts, df_part *body, void *context) {
  offer.parts = parts;
  offer.body = body;
  offer.context = context;
  df_store(&offer.unclaimed, parts);
  df_announce();
  do_parts();
  df_parallel_withdraw();
}

df_status df_parallel_check(void) {
  if (!casualty || df_thread != 0) return DF_OK;
  int thread = casualty;
  casualty = 0;
  return df_fail(DF_DATA_LOSS, "the worker cpu:%d died in the middle of a kernel: %s", thread,
                 df_deaths[thread]);
}
