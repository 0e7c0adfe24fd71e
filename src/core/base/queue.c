#include "base/queue.h"

#include "base/alloc.h"
#include "base/object.h"

df_status df_queue_reserve(df_queue *queue) {
  if (queue->count < queue->capacity) return DF_OK;
  int capacity = queue->capacity ? 2 * queue->capacity : 4;
  void **ring = df_new(void *, capacity);
  if (!ring) return df_error_code();
  for (int i = 0; i < queue->count; i++) ring[i] = *df_queue_at(queue, i);
  df_free(queue->ring);
  *queue = (df_queue){.ring = ring, .count = queue->count, .capacity = capacity};
  return DF_OK;
}

void *df_queue_pop(df_queue *queue) {
  if (queue->count == 0) return NULL;
  void *object = *df_queue_at(queue, 0);
  queue->first = (queue->first + 1) & (queue->capacity - 1);
  queue->count--;
  return object;
}

void df_queue_free(df_queue *queue) {
  while (queue->count > 0) df_release(df_queue_pop(queue));
  df_free(queue->ring);
  *queue = (df_queue){0};
}
