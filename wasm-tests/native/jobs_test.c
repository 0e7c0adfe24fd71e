#include "base/jobs.h"

#include "base/alloc.h"
#include "check.h"

static const df_class job_class = {.name = "job"};

static bool finish_at_once(df_job *job) { return job != NULL; }

static df_job *post_to_worker(void) {
  df_job *job = df_object_new(df_job, &job_class);
  CHECK(job);
  job->step = finish_at_once;
  df_job_post(job, 1);
  return job;
}

// This thread plays both parts.
TEST(a_dying_worker_frees_nothing_and_the_owner_loses_its_jobs) {
  df_threaded = true;
  df_worker_count = 1;
  df_job *early = post_to_worker();
  df_release(post_to_worker());
  size_t held = df_live_bytes();
  df_thread = 1;
  df_worker_mark_dead(1, "a fault");
  df_thread = 0;
  size_t held_after_death = df_live_bytes();
  df_job *late = post_to_worker();
  bool was_idle = df_workers_are_idle(df_epoch);
  df_jobs_work();
  bool is_idle = df_workers_are_idle(df_epoch);
  df_status of_late = df_job_status(late), of_early = df_job_status(early);

  df_release(early);
  df_release(late);
  df_death_reasons[1] = NULL;
  df_worker_count = 0;
  df_threaded = false;
  CHECK_EQ(held_after_death, held);
  CHECK(!was_idle && is_idle);
  CHECK_EQ(of_late, DF_DATA_LOSS);
  CHECK_FAILS(of_early, DF_DATA_LOSS, "cpu:1 has died: a fault");
}
