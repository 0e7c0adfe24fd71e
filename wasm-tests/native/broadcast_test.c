// Broadcasting against plain index arithmetic. Each buffer has exactly its size, so that the
// sanitizer sees any access past an end.
#include "kernels/broadcast.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { RANK = 4 };
static const size_t widths[DF_MAX_OPERANDS] = {1, 4, 8};

static uint64_t element(const void *data, size_t width, size_t index) {
  uint64_t value = 0;
  memcpy(&value, (const char *)data + index * width, width);
  return value;
}

static uint64_t mix(uint64_t digest, uint64_t value) { return digest * 1000003 + value; }

// Like a real loop, it reads every lane of a stream that repeats.
static void mixing_loop(size_t count, char *out, const df_stream *in) {
  CHECK(count % DF_LOOP_GROUP == 0);
  for (size_t i = 0; i < count; i++) {
    uint64_t digest = 0;
    for (int k = 0; k < DF_MAX_OPERANDS; k++) {
      digest = mix(digest, element(in[k].data, widths[k], in[k].step ? i : i % (16 / widths[k])));
    }
    memcpy(out + i * sizeof digest, &digest, sizeof digest);
  }
}

static df_operand new_operand(size_t width, int rank, const int32_t *dims) {
  df_operand operand = {.width = width, .size = 1, .rank = rank, .dims = dims};
  for (int axis = 0; axis < rank; axis++) operand.size *= (size_t)dims[axis];
  uint8_t *bytes = operand.data = malloc(operand.size * width);
  for (size_t i = 0; i < operand.size * width; i++) bytes[i] = (uint8_t)(i * 2654435761U >> 13);
  return operand;
}

static size_t source_index(const df_operand *in, const df_operand *out, size_t flat) {
  size_t index = 0;
  size_t stride = 1;
  for (int back = 1; back <= in->rank; back++) {
    size_t size = (size_t)in->dims[in->rank - back];
    index += flat % (size_t)out->dims[RANK - back] % size * stride;
    flat /= (size_t)out->dims[RANK - back];
    stride *= size;
  }
  return index;
}

// Bit `axis` of `present[k]` says whether input k has that axis of `shape`.
static void check_broadcast(const int32_t *shape, const unsigned *present, bool in_place) {
  int32_t dims[DF_MAX_OPERANDS][RANK];
  int32_t out_dims[RANK] = {1, 1, 1, 1};
  df_operand in[DF_MAX_OPERANDS];
  for (int k = 0; k < DF_MAX_OPERANDS; k++) {
    int skipped = 0;
    for (int axis = 0; axis < RANK; axis++) {
      dims[k][axis] = present[k] >> axis & 1 ? shape[axis] : 1;
      if (dims[k][axis] != 1) out_dims[axis] = shape[axis];
      if (dims[k][axis] == 1 && skipped == axis && k != 1) skipped++;
    }
    in[k] = new_operand(widths[k], RANK - skipped, dims[k] + skipped);
  }
  df_operand expected = new_operand(8, RANK, out_dims);
  for (size_t i = 0; i < expected.size; i++) {
    uint64_t digest = 0;
    for (int k = 0; k < DF_MAX_OPERANDS; k++) {
      digest = mix(digest, element(in[k].data, widths[k], source_index(&in[k], &expected, i)));
    }
    ((uint64_t *)expected.data)[i] = digest;
  }

  df_operand fresh = new_operand(8, RANK, out_dims);
  df_operand out = fresh;
  if (in_place) out.data = in[2].data;
  df_broadcast_loop(mixing_loop, &out, DF_MAX_OPERANDS, in);
  bool same = memcmp(out.data, expected.data, out.size * out.width) == 0;
  for (int k = 0; k < DF_MAX_OPERANDS; k++) free(in[k].data);
  free(expected.data);
  free(fresh.data);
  CHECK_MSG(same, "shape [%d,%d,%d,%d], axes %x %x %x", shape[0], shape[1], shape[2], shape[3],
            present[0], present[1], present[2]);
}

TEST(every_pattern_of_repeated_axes_broadcasts) {
  for (unsigned pattern = 0; pattern < 1U << 12; pattern++) {
    unsigned present[] = {pattern & 15, pattern >> 4 & 15, pattern >> 8};
    check_broadcast((int32_t[]){2, 3, 2, 5}, present, false);
    if (present[2] == 15) check_broadcast((int32_t[]){3, 1, 4, 3}, present, true);
    if (pattern % 7 == 0) check_broadcast((int32_t[]){2, 0, 2, 5}, present, false);
  }
}

TEST(rows_of_any_length_broadcast_across_tiles) {
  static const int32_t lengths[] = {1, 2, 3, 4, 7, 16, 17, 31, 32, 33, 36, 255, 256, 257, 514};
  static const unsigned patterns[] = {0, 8, 4, 6, 10, 12, 14};
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    int32_t shape[] = {1, 3, 2 + 400 / lengths[i], lengths[i]};
    for (int p = 0; p < 7; p++) {
      for (int q = 0; q < 7; q++) {
        check_broadcast(shape, (unsigned[]){patterns[p], patterns[q], 14}, true);
        check_broadcast(shape, (unsigned[]){14, patterns[p], patterns[q]}, false);
      }
    }
  }
}
