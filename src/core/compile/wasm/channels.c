#include "compile/wasm/channels.h"

#include "compile/plan/channels.h"
#include "kernels/loops.h"
#include "ops/math/reduce.h"
#include "ops/named.h"

// `count` elements of a value. Element i is its element `start + i * stride / repeats % period`.
typedef struct selection {
  df_value value;
  int count;
  int start, stride, repeats, period;
  // If set, it is of this node's input `i % repeats` instead.
  const df_node *join;
} selection;

// A lane of 32 bits in a local.
typedef struct word {
  int local, lane;
} word;

// The source of a word of one of the selection's vectors.
static word source_of(df_emitter *e, const selection *s, int vector, int lane) {
  int words = df_dtype_size(df_spec_of(s->value)->dtype) == 8 ? 2 : 1;
  int i = df_least(vector * e->lane_count + lane / words % e->lane_count, s->count - 1);
  int element = s->start + i * s->stride / s->repeats % s->period;
  df_value value = s->join ? df_input(s->join, i % s->repeats) : s->value;
  return (word){df_emitter_local(e, value, element / e->lane_count),
                element % e->lane_count * words + lane % words};
}

// Takes two words from each of the two vectors on the stack. x86 has one instruction for that,
// where any other mix of two vectors needs three.
static void emit_halves(df_code *code, const int lanes[4]) {
  df_emit_simd(code, SIMD_SHUFFLE);
  for (int i = 0; i < 16; i++) df_emit(code, (uint8_t)(i / 8 * 16 + lanes[i / 4] * 4 + i % 4));
}

// Puts the selected elements in new locals, and gives the first.
static int emit_selection(df_emitter *e, selection s) {
  df_code *code = &e->code;
  int first = 0;
  for (int vector = 0; vector < df_vectors_for(e, s.count); vector++) {
    int lanes[4];
    for (int half = 0; half < 4; half += 2) {
      word a = source_of(e, &s, vector, half), b = source_of(e, &s, vector, half + 1);
      df_emit_get(code, a.local);
      if (b.local != a.local) {
        df_emit_get(code, b.local);
        emit_halves(code, (int[]){a.lane, a.lane, b.lane, b.lane});
        a.lane = 0, b.lane = 2;
      }
      lanes[half] = a.lane, lanes[half + 1] = b.lane;
    }
    emit_halves(code, lanes);
    int local = df_emit_keep(code, WASM_V128);
    if (vector == 0) first = local;
  }
  return first;
}

int df_emit_for_each_channel(df_emitter *e, df_value value, int positions, int channels) {
  return emit_selection(e,
                        (selection){value, positions * channels, 0, 1, channels, positions, NULL});
}

int df_emit_for_each_position(df_emitter *e, df_value value, int positions, int channels) {
  return emit_selection(e, (selection){value, positions * channels, 0, 1, 1, channels, NULL});
}

// Goes in the order of the channels, as kernels/reducers.c does in a short row. `channel` selects
// the first.
static int emit_reduction(df_emitter *e, const df_op *combine, selection channel) {
  int total = emit_selection(e, channel);
  // Channel 0 stands for the +0 that a sum starts from, which is also the sum of negative zeros.
  for (channel.start = combine != &df_op_add_v2; channel.start < channel.stride; channel.start++) {
    int next = channel.start > 0 ? emit_selection(e, channel) : 0;
    for (int i = 0; i < df_vectors_for(e, channel.count); i++) {
      df_emit_combination(&e->code, combine, df_spec_of(channel.value)->dtype, total + i,
                          next ? next + i : df_code_zero(&e->code));
      df_emit_set(&e->code, total + i);
    }
  }
  return total;
}

void df_emit_channel_node(df_emitter *e, const df_node *node, int positions, int channels) {
  int size = positions * channels, first;
  selection channel = {df_input(node, 0), positions, 0, channels, 1, size, NULL};
  if (node->op->reduction) {
    first = emit_reduction(e, node->op->reduction->combine, channel);
  } else if (df_joins_channels(node)) {
    first = emit_selection(e, (selection){channel.value, size, 0, 1, channels, positions, node});
  } else {
    channel.start = df_picked_channel(node);
    first = emit_selection(e, channel);
  }
  df_emitter_bind(e, df_result(node, 0), first, false);
}
