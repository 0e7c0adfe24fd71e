// What replicas share. The running task's df_replica is a df_member.
#ifndef DF_OPS_DISTRIBUTE_REPLICAS_H
#define DF_OPS_DISTRIBUTE_REPLICAS_H

#include "graph/kernel.h"
#include "graph/task.h"

// Where a replica leaves its tensors for the others. None can be two rounds ahead of another.
typedef struct df_seat {
  int32_t rounds;
  bool has_ended;
  df_tensors offers[2];
} df_seat;

typedef struct df_team {
  df_object object;
  int count;
  df_seat seats[];
} df_team;

typedef struct df_member {
  df_object object;
  df_team *team;
  int rank;
} df_member;

enum { DF_REPLICA_SUM, DF_REPLICA_MEAN, DF_REPLICA_MIN, DF_REPLICA_MAX, DF_REPLICA_PROD };

// Combines tensors in order, so that every replica rounds alike. The caller releases `*result`.
df_status df_combine(int64_t how, df_tensor *const *parts, int count, df_tensor **result);

// Whether `k` is a call of a replicated step that waits for earlier calls; see launch.h.
bool df_awaits_turn(const df_kernel *k);

#endif
