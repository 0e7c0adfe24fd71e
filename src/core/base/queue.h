// First-in, first-out queues of counted objects. A zeroed queue is empty; it owns a reference to
// each item.
#ifndef DF_BASE_QUEUE_H
#define DF_BASE_QUEUE_H

#include "base/status.h"

typedef struct df_queue {
  void **ring;
  int first, count, capacity;
} df_queue;

// Makes room, so that the next push cannot fail.
df_status df_queue_reserve(df_queue *queue);

// The address of item `index`, counted from the oldest.
static inline void **df_queue_at(const df_queue *queue, int index) {
  return &queue->ring[(queue->first + index) & (queue->capacity - 1)];
}

// Takes the caller's reference. There is room.
static inline void df_queue_push(df_queue *queue, void *object) {
  *df_queue_at(queue, queue->count++) = object;
}

// Gives the oldest item, with its reference; NULL if there is none.
void *df_queue_pop(df_queue *queue);
void df_queue_free(df_queue *queue);

#endif
