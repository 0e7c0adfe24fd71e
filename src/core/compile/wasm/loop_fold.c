// The code for a fold in a fused loop: a small reduction or product, unrolled.
#include "compile/wasm/loop_steps.h"
#include "kernels/loops.h"
#include "ops/named.h"

// Combines `steps` vectors of terms. Lane i of vector j has term `first + i * across + j * along`,
// if that is before `end`. A sum starts from +0, which is also the sum of negative zeros.
static int emit_terms(df_loop_writer *w, const df_loop_step *step, int first, int end, int across,
                      int along, int steps) {
  df_value like = df_result(step->node, 0);
  bool sums = step->combine == &df_op_add_v2;
  int total = sums ? df_code_zero(&w->e.code) : 0;
  for (int j = 0; j < steps; j++, first += along) {
    int term = 0;
    for (int factor = 0; factor < step->factors; factor++) {
      df_ref refs[DF_MOST_LANES];
      int count = 0;
      for (int at = first; count < w->e.lane_count; at += across) {
        if (at >= end && across != 1) break;
        refs[count++] =
            at < end ? df_ref_to_element(w, step->node, step->elements[at * step->factors + factor])
            : sums   ? df_ref_to_zeros(w, like)
                     : refs[0];
      }
      int next = df_emit_lanes(w, refs, count);
      term = factor == 0 ? next : df_emit_combined(w, &df_op_mul, like, term, next);
    }
    total = total ? df_emit_combined(w, step->combine, like, total, term) : term;
  }
  return total;
}

// Combines each pair of adjacent lanes: those of `x` in the first half, and of `y` in the second.
static int emit_pairs(df_loop_writer *w, const df_loop_step *step, int x, int y) {
  df_value like = df_result(step->node, 0);
  int lanes = w->e.lane_count, sides[2];
  for (int side = 0; side < 2; side++) {
    df_ref refs[DF_MOST_LANES];
    for (int i = 0; i < lanes; i++) {
      refs[i] =
          (df_ref){like, 2 * i % lanes + side, DF_REF_VECTORS, .local = 2 * i < lanes ? x : y};
    }
    sides[side] = df_emit_lanes(w, refs, lanes);
  }
  return df_emit_combined(w, step->combine, like, sides[0], sides[1]);
}

// Where the terms of a result lie side by side, a vector holds several of those. Otherwise it holds
// one term for each of several results.
void df_emit_fold_step(df_loop_writer *w, const df_loop_step *step) {
  df_value result = df_result(step->node, 0);
  int lanes = w->e.lane_count, depth = step->depth, size = df_count_of(result);
  bool by_rows = depth >= lanes;
  for (int i = 0; i < step->factors && by_rows; i++) {
    by_rows = step->elements[step->factors + i].index == step->elements[i].index + 1;
  }
  for (int at = 0; at < size; at += lanes) {
    int count = df_least(lanes, size - at), totals[DF_MOST_LANES] = {0};
    if (!by_rows)
      totals[0] = emit_terms(w, step, at * depth, (at + count) * depth, depth, 1, depth);
    for (int i = 0; i < lanes && by_rows; i++) {
      int first = (at + i) * depth;
      totals[i] = i >= count ? totals[0]
                             : emit_terms(w, step, first, first + depth, 1, lanes,
                                          df_vectors_for(&w->e, depth));
    }
    for (int left = lanes / 2; left > 0 && by_rows; left /= 2) {
      for (int i = 0; i < left; i++)
        totals[i] = emit_pairs(w, step, totals[2 * i], totals[2 * i + 1]);
    }
    df_ref total = {result, .kind = DF_REF_VECTORS, .local = totals[0]};
    df_emit_put(w, df_ref_plus(df_ref_to(w, result), at), df_emit_adjacent(w, total, count), count);
  }
}
