// Threads over the one memory. Thread 0 is the owner: it runs the user's JavaScript, and alone
// builds and frees graphs. The others are workers. While there are none, a lock costs one test.
//
// A pointer passes from one thread to another only under a lock, or before df_catch_up.
#ifndef DF_BASE_THREADS_H
#define DF_BASE_THREADS_H

#include <stdbool.h>
#include <stdint.h>

enum { DF_MAX_THREADS = 65 };

// Whether any worker may be running. Only the owner changes it, while it holds no lock.
extern bool df_threaded;
extern bool df_memory_is_shared;
extern _Thread_local int df_thread;
// False on a browser's main thread, which spins where others sleep.
extern _Thread_local bool df_may_sleep;
// For each worker that has died, the reason; else NULL.
extern const char *df_deaths[DF_MAX_THREADS];

#define df_load(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define df_store(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)
// Gives the new value.
#define df_increase(place, by) __atomic_add_fetch(place, by, __ATOMIC_SEQ_CST)
// On failure `*expected` becomes the value that is there.
#define df_replace(place, expected, value) \
  __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

// A lock for short stretches. A zeroed one is free, and so is one whose holder has died or was
// interrupted.
typedef struct df_mutex {
  int32_t holder;
} df_mutex;

// For the owner, after an exception has unwound it out of the core: gives up the locks it held.
void df_void_owner_locks(void);
// Whether `mutex` is one of those, so that what it guards may be half changed.
bool df_was_interrupted(const df_mutex *mutex);
// Whether this thread holds `mutex`.
bool df_holds(const df_mutex *mutex);

bool df_try_lock(df_mutex *mutex);
void df_wait_for_lock(df_mutex *mutex);

static inline void df_lock(df_mutex *mutex) {
  if (df_threaded) df_wait_for_lock(mutex);
}

static inline void df_unlock(df_mutex *mutex) {
  if (mutex->holder) df_store(&mutex->holder, 0);
}

// Call after an allocation, which may have grown the memory.
void df_publish_growth(void);
// Makes what other threads have added to the memory usable on this one, in JavaScript too.
void df_catch_up(void);

// The epoch counts events that someone may be waiting for. To wait for a condition: read the epoch,
// test the condition, and df_await that reading.
extern int32_t df_epoch;
void df_announce(void);
// Returns when the epoch is no longer `seen`, after `microseconds` unless that is negative, or
// sooner on a thread that may not sleep.
void df_await(int32_t seen, int32_t microseconds);
// Watches the epoch for some hundreds of microseconds, without sleeping.
void df_linger(int32_t seen);
// One turn of a loop that waits for `*word` to change from `value`. `turns` starts at zero.
void df_back_off(int32_t *word, int32_t value, int *turns);

#endif
