// Threads over the one memory. Thread 0 is the owner: it runs the user's JavaScript, and alone
// builds and frees graphs. The others are workers. While there are none, taking a lock costs one
// branch.
//
// Memory may have grown since a thread last looked, so one that gets a pointer from another must
// call df_observe_growth before using it. Taking a lock does so.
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
extern const char *df_death_reasons[DF_MAX_THREADS];

#define df_atomic_load(address) __atomic_load_n(address, __ATOMIC_SEQ_CST)
#define df_atomic_store(address, value) __atomic_store_n(address, value, __ATOMIC_SEQ_CST)
// Gives the new value.
#define df_atomic_add(address, by) __atomic_add_fetch(address, by, __ATOMIC_SEQ_CST)
// On failure `*expected` becomes the value that is there.
#define df_compare_exchange(address, expected, value) \
  __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

// A spin lock, for short critical sections. A zeroed one is free, and so is one whose holder has
// died or was interrupted.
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
  if (mutex->holder) df_atomic_store(&mutex->holder, 0);
}

// Call after an allocation, which may have grown the memory.
void df_publish_growth(void);
// Makes what other threads have added to the memory usable on this one, in JavaScript too.
void df_observe_growth(void);

// The epoch counts events that someone may be waiting for. To wait for a condition: read the epoch,
// test the condition, and pass what was read to df_wait_for_event.
extern int32_t df_epoch;
// Counts an event, and wakes every thread that waits for one.
void df_notify_all(void);
// Returns when the epoch is no longer `seen`, after `microseconds` unless that is negative, or
// sooner on a thread that may not sleep.
void df_wait_for_event(int32_t seen, int32_t microseconds);
// Watches the epoch for some hundreds of microseconds, without sleeping.
void df_spin_for_event(int32_t seen);
// One turn of a loop that waits for `*word` to change from `value`. `turns` starts at zero.
void df_back_off(int32_t *word, int32_t value, int *turns);

#endif
