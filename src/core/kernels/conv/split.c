// A convolution as several smaller ones, for the threads. The output is divided by its rows, or
// a volume's by its layers, and a gradient by images; that of the filter is then the sum of the
// parts'. Each part runs the epilogue on its own rows.
#include "base/alloc.h"
#include "base/jobs.h"
#include "base/parallel.h"
#include "kernels/conv/method.h"
#include "kernels/loops.h"
#include "kernels/reduce.h"

typedef struct job {
  const df_conv_method *method;
  const df_conv *conv;
  float *input, *filter, *output;
  int height, row_size;  // of the output
  int band, bands;       // the rows that stay together, and how many such bands an image has
  int filter_step;       // from the filter of one part to that of the next
  // Scratch memory comes in slots, one for each part that can be in progress.
  float *scratch;
  uint64_t slot_floats;
  int slots;
  int32_t is_taken[DF_MAX_THREADS];
  int32_t is_unfit;
} job;

static df_sliding_axis *outer_axis(df_sliding *w) { return w->z.output > 1 ? &w->z : &w->y; }

DF_NO_INLINE static int first_row(const job *j, int part, int parts) {
  int band = df_part_start(j->conv->window.batch * j->bands, 1, part, parts);
  return band / j->bands * j->height + band % j->bands * j->band;
}

// Takes the epilogue through the whole grains of one part.
typedef struct follower {
  df_epilogue epilogue;
  const job *job;
  int done;
} follower;

static void catch_up(follower *f, int ready, int least) {
  df_epilogue *whole = f->job->conv->epilogue;
  ready -= ready % whole->grain;
  if (ready - f->done < least) return;
  whole->run(whole, f->done, ready);
  f->done = ready;
}

static void follow(df_epilogue *epilogue, const float *end) {
  enum { LEAST_ELEMENTS = 1024 };
  follower *f = (follower *)epilogue;
  catch_up(f, (int)(end - f->job->output), LEAST_ELEMENTS);
}

static bool convolve_rows(const job *j, int part, int parts, float *scratch) {
  const df_sliding *w = &j->conv->window;
  int row = first_row(j, part, parts), end = first_row(j, part + 1, parts);
  int image_size = w->z.input * w->y.input * w->x.input * w->channels;
  const df_epilogue *epilogue = j->conv->epilogue;
  follower f = {{.advance = follow}, j, row * j->row_size};
  if (epilogue) f.done += (epilogue->grain - f.done % epilogue->grain) % epilogue->grain;
  for (int rows; row < end; row += rows) {
    df_conv piece = *j->conv;
    df_sliding_axis *axis = outer_axis(&piece.window);
    int y = row % j->height;
    bool is_whole = y == 0 && end - row >= j->height;
    piece.window.batch = is_whole ? (end - row) / j->height : 1;
    axis->output = is_whole ? j->height : df_least(j->height - y, end - row);
    axis->before -= y * axis->stride;
    rows = piece.window.batch * axis->output;
    if (epilogue) piece.epilogue = &f.epilogue;
    if (!j->method->run(&piece, j->input + row / j->height * image_size,
                        j->filter + part * j->filter_step, j->output + row * j->row_size,
                        scratch)) {
      return false;
    }
  }
  if (epilogue) catch_up(&f, end * j->row_size, 1);
  return true;
}

// A thread keeps to one slot if it can, so that the memory stays in its cache.
static void convolve_part(void *context, int part, int parts) {
  job *j = context;
  int slot = df_thread % j->slots;
  for (int32_t was = 0; !df_compare_exchange(&j->is_taken[slot], &was, 1); was = 0) {
    slot = (slot + 1) % j->slots;
  }
  if (!convolve_rows(j, part, parts, j->scratch + slot * j->slot_floats)) {
    df_atomic_store(&j->is_unfit, 1);
  }
  df_atomic_store(&j->is_taken[slot], 0);
}

// Runs the epilogue on the grains that lie across the end of a part.
static void finish_epilogue(const job *j, int parts) {
  df_epilogue *epilogue = j->conv->epilogue;
  int size = first_row(j, parts, parts) * j->row_size;
  for (int part = 1, done = 0; part <= parts; part++) {
    int edge = first_row(j, part, parts) * j->row_size, begin = edge - edge % epilogue->grain;
    if (begin == edge || begin < done) continue;
    done = df_least(begin + epilogue->grain, size);
    epilogue->run(epilogue, begin, done);
  }
  epilogue->is_done = true;
}

df_status df_conv_split(const df_conv_method *method, const df_conv *conv, float *input,
                        float *filter, float *output, bool *is_fit) {
  df_sliding w = conv->window;
  job j = {method, conv, input, filter, output, .height = outer_axis(&w)->output};
  j.row_size = df_output_pixels(&w) / (w.batch * j.height) * conv->output_channels;
  j.band = method->rows ? method->rows : j.height;
  j.bands = (j.height - 1) / j.band + 1;
  j.slot_floats = method->scratch ? (method->scratch(conv) + 3) / 4 * 4 : 0;

  int filter_size = df_filter_size(conv);
  int64_t pixels = df_output_pixels(&w);
  int64_t nanoseconds = pixels * filter_size / 16 + pixels * conv->output_channels / 2;
  // The parts share one packed filter, so they can be small, and the threads then end closer
  // together.
  int parts = df_parallel_parts(nanoseconds) > 1 ? df_parallel_parts(4 * nanoseconds) : 1;
  parts = df_least(parts, w.batch * j.bands);
  bool sums = parts > 1 && conv->wanted == DF_CONV_FILTER;
  if (sums) j.filter_step = filter_size;
  // Each part has a filter of its own then, so a large one is shared out no more than it must be.
  if (sums && filter_size > 1 << 16) parts = df_least(parts, df_parallel_width);

  j.slots = df_least(parts, df_worker_count + 1);
  j.scratch = df_alloc(sizeof(float) * (j.slots * j.slot_floats + (uint64_t)parts * j.filter_step));
  if (!j.scratch) return df_error_code();
  if (sums) j.filter = j.scratch + j.slots * j.slot_floats;
  df_parallel_for(parts, convolve_part, &j);
  if (sums) df_reduce_axis(&df_sum_f32, filter, j.filter, (df_axis){1, parts, filter_size});
  df_free(j.scratch);
  *is_fit = !j.is_unfit;
  if (*is_fit && conv->epilogue) finish_epilogue(&j, parts);
  return DF_OK;
}
