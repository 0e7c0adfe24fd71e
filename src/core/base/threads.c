#include "base/threads.h"

#include <stddef.h>

// Some tens of microseconds: about what it takes to wake a thread.
enum { SPINS = 100000, NAP_MICROSECONDS = 50 };

bool df_threaded;
bool df_memory_is_shared;
_Thread_local int df_thread;
_Thread_local bool df_may_sleep;
const char *df_death_reasons[DF_MAX_THREADS];
int32_t df_epoch;

#ifdef __wasm__
__attribute__((import_module("env"), import_name("renewViews"))) void renew_views(void);

static size_t pages;
static _Thread_local size_t pages_seen;

void df_publish_growth(void) {
  size_t now = __builtin_wasm_memory_size(0);
  if (now > pages) df_atomic_store(&pages, now);
}

void df_observe_growth(void) {
  if (df_atomic_load(&pages) <= pages_seen) return;
  // An engine checks bulk copies and atomics against a size that it keeps for each thread, and
  // updates lazily. Growing the memory by zero pages forces the update.
  pages_seen = __builtin_wasm_memory_grow(0, 0);
  renew_views();
}

static void sleep_on(int32_t *word, int32_t value, int32_t microseconds) {
  if (df_may_sleep) __builtin_wasm_memory_atomic_wait32(word, value, microseconds * 1000LL);
}

static void wake_all(int32_t *word) { __builtin_wasm_memory_atomic_notify(word, UINT32_MAX); }
#else
void df_publish_growth(void) {}
void df_observe_growth(void) {}
#define sleep_on(word, value, microseconds) ((void)(word), (void)(value), (void)(microseconds))
#define wake_all(word) ((void)(word))
#endif

void df_back_off(int32_t *word, int32_t value, int *turns) {
  if (*turns < SPINS) {
    ++*turns;
  } else {
    sleep_on(word, value, NAP_MICROSECONDS);
  }
}

// A worker holds a lock under its thread's number. The owner does so under its generation, a
// negative number that changes whenever it is interrupted.
static int32_t owner_generation = -1;

static int32_t own_id(void) { return df_thread ? df_thread : owner_generation; }

static bool is_stale(int32_t holder) {
  return holder > 0 ? df_atomic_load(&df_death_reasons[holder]) != NULL
                    : holder > df_atomic_load(&owner_generation);
}

void df_void_owner_locks(void) { df_atomic_add(&owner_generation, -1); }

bool df_was_interrupted(const df_mutex *mutex) {
  int32_t holder = df_atomic_load(&mutex->holder);
  return holder < 0 && is_stale(holder);
}

bool df_holds(const df_mutex *mutex) { return df_atomic_load(&mutex->holder) == own_id(); }

bool df_try_lock(df_mutex *mutex) {
  int32_t holder = df_atomic_load(&mutex->holder);
  if (holder && !is_stale(holder)) return false;
  if (!df_compare_exchange(&mutex->holder, &holder, own_id())) return false;
  df_observe_growth();
  return true;
}

void df_wait_for_lock(df_mutex *mutex) {
  for (int turns = 0; !df_try_lock(mutex);) {
    int32_t holder = df_atomic_load(&mutex->holder);
    if (holder) df_back_off(&mutex->holder, holder, &turns);
  }
}

void df_notify_all(void) {
  df_atomic_add(&df_epoch, 1);
  if (df_threaded) wake_all(&df_epoch);
}

static bool changes_within(int spins, int32_t seen) {
  for (int i = 0; i < spins; i++) {
    if (df_atomic_load(&df_epoch) != seen) return true;
  }
  return false;
}

void df_wait_for_event(int32_t seen, int32_t microseconds) {
  if (!changes_within(SPINS, seen)) sleep_on(&df_epoch, seen, microseconds);
}

void df_spin_for_event(int32_t seen) { changes_within(8 * SPINS, seen); }
