#include "exec/run.h"

#include "base/jobs.h"
#include "exec/placement.h"
#include "value/summary.h"

// How many elements of input count as one more unit of budget.
enum { ELEMENTS_PER_UNIT = 256 };

static void pop_frame(df_run *run) {
  df_frame *frame = run->top;
  int count = frame->program->slot_count + frame->program->widest;
  for (int i = 0; i < count; i++) df_release(frame->slots[i]);
  df_tensors_free(&frame->kernel.transfer);
  df_release(frame->placement);
  df_release(frame->statuses);
  run->top = frame->caller;
  run->depth--;
  if (frame->caller) frame->caller->work += frame->work;
  df_graph *graph = frame->graph, *traced = frame->traced;
  df_program *program = frame->program;
  df_lock(&df_tiers_lock);
  if (frame->version) frame->version->work += frame->work;
  bool is_spare =
      frame->arena && !program->spare_frame && df_spare_bytes(graph) == graph->arena_bytes;
  if (is_spare) program->spare_frame = frame;
  df_unlock(&df_tiers_lock);
  if (!is_spare) df_free(frame);
  df_release(program);
  df_release(graph);
  df_release(traced);
}

void df_run_cancel(df_run *run) {
  while (run->top) pop_frame(run);
}

static void clear_run(void *object) {
  df_run *run = object;
  // Its frames may be in any state, so they are never freed.
  if (run->is_running) return;
  df_run_cancel(run);
  df_tensors_free(&run->results);
  df_release(run->watcher);
  df_vec_free(&run->specs);
  df_compilations_clear(&run->compilations);
}

const df_class df_run_class = {.name = "run", .clear = clear_run};

// Steps skip the checks that were made while tracing, so each feed must fit its traced spec.
static df_status check_feeds(const df_graph *graph, const df_program *program,
                             const df_tensors *feeds) {
  if (feeds->count != program->feeds.count) {
    return df_invalid("%s takes %d tensors, got %d", df_string_bytes(graph->name),
                      program->feeds.count, feeds->count);
  }
  for (int i = 0; i < feeds->count; i++) {
    df_value fed = program->feeds.items[i];
    if (!df_spec_conforms(&feeds->items[i]->spec, df_spec_of(fed))) {
      return df_invalid("%s expects %s to be %s, got %s", df_string_bytes(graph->name),
                        fed.node->name->bytes, df_spec_text(df_spec_of(fed)),
                        df_spec_text(&feeds->items[i]->spec));
    }
  }
  return DF_OK;
}

static void store(df_frame *frame, df_access access, df_tensor *t) {
  if (access.slot == DF_NO_SLOT) {
    df_release(t);
  } else {
    frame->slots[access.slot] = t;
  }
}

static df_tensor *load(df_frame *frame, df_access access) {
  if (access.constant) return df_retain(access.constant);
  df_tensor *t = frame->slots[access.slot];
  if (!access.last) return df_retain(t);
  frame->slots[access.slot] = NULL;
  return t;
}

// A compiled function that gets no arena takes its tensors from the heap.
static df_frame *new_frame(const df_graph *graph, df_program *program) {
  uint64_t tensors = (uint64_t)program->slot_count + (uint64_t)program->widest;
  uint64_t bytes = sizeof(df_frame) + tensors * sizeof(df_tensor *);
  uint64_t arena_at = (bytes + DF_ALIGNMENT - 1) / DF_ALIGNMENT * DF_ALIGNMENT;
  df_frame *frame = NULL;
  if (graph->specialised) {
    frame = program->spare_frame;
    program->spare_frame = NULL;
    if (!frame) frame = df_alloc(arena_at + (uint64_t)graph->arena_bytes);
  }
  if (!frame) return df_alloc_zeroed(bytes);
  df_zero(frame, (size_t)bytes);
  frame->arena = (char *)frame + arena_at;
  return frame;
}

// On a worker, a call gives DF_SUSPENDED while the owner compiles the function, and must be
// retried.
static df_status add_frame(df_run *run, df_graph *graph, df_program *program, df_tensors *feeds) {
  if (run->depth == DF_MAX_CALL_DEPTH) {
    return df_fail(DF_RESOURCE_EXHAUSTED, "calls are nested more than %d deep: does %s ever stop?",
                   DF_MAX_CALL_DEPTH, df_string_bytes(graph->name));
  }
  if (program->needs_gpu && !run->interprets) {
    return df_fail(DF_FAILED_PRECONDITION,
                   "%s has a part on gpu:0, so only a function's runAsync can run it, after "
                   "startGpu(); and not in a recursion, a dataset or a replica",
                   df_string_bytes(graph->name));
  }
  df_version *version = NULL;
  df_graph *traced = NULL;
  // The node that calls a specialised body has checked its arguments.
  if (!graph->specialised) {
    DF_TRY(check_feeds(graph, program, feeds));
    bool interprets = run->interprets || (run->watcher && !df_is_profiling_steps);
    if (df_current_compile_mode != DF_COMPILE_NEVER && !interprets) {
      version = df_version_for(graph, program, feeds->items, &run->compilations);
    }
  }
  if (version && version->is_requested && run->top) return DF_SUSPENDED;
  if (version && version->compiled) {
    traced = graph;
    graph = version->compiled;
    version = NULL;
    if (!(program = df_program_of_function(graph))) return df_error_code();
  }
  df_frame *frame = new_frame(graph, program);
  if (!frame) return df_error_code();
  frame->traced = df_retain(traced);
  frame->version = version;
  frame->caller = run->top;
  frame->graph = df_retain(graph);
  frame->program = df_retain(program);
  frame->step = program->steps;
  frame->kernel.in = frame->slots + program->slot_count;
  for (int i = 0; i < feeds->count; i++) store(frame, program->feed_writes[i], feeds->items[i]);
  feeds->count = 0;
  run->top = frame;
  run->depth++;
  return DF_OK;
}

static df_status push_frame(df_run *run, df_graph *graph, df_program *program, df_tensors *feeds) {
  if (!program) return df_error_code();
  df_lock(&df_tiers_lock);
  df_status status = add_frame(run, graph, program, feeds);
  df_unlock(&df_tiers_lock);
  return status;
}

static df_status return_from_frame(df_run *run) {
  df_frame *frame = run->top;
  const df_program *program = frame->program;
  df_tensors *to = frame->caller ? &frame->caller->kernel.transfer : &run->results;
  DF_TRY(df_vec_reserve(to, program->fetches.count));
  for (int i = 0; i < program->fetches.count; i++) {
    to->items[to->count++] = load(frame, program->fetch_reads[i]);
  }
  pop_frame(run);
  return DF_OK;
}

static df_run *new_run(df_graph *graph, df_program *program, df_tensors *feeds, bool interprets) {
  df_run *run = program ? df_object_new(df_run, &df_run_class) : NULL;
  if (!run) return NULL;
  run->interprets = interprets;
  if (push_frame(run, graph, program, feeds) == DF_OK) return run;
  df_release(run);
  return NULL;
}

df_run *df_run_new(df_graph *graph, df_program *program, df_tensors *feeds) {
  return new_run(graph, program, feeds, false);
}

df_run *df_run_interpreted(df_graph *graph, df_program *program, df_tensors *feeds) {
  return new_run(graph, program, feeds, true);
}

// The specs of the outputs of a step whose inputs are loaded; NULL on failure.
static const df_spec *output_specs(df_run *run, const df_step *step, const df_kernel *k) {
  const df_node *node = step->node;
  df_spec_vec *specs = &run->specs;
  if (step->settled && k->output_count == 1) return &node->outputs.items[0].spec;
  specs->count = 0;
  if (df_vec_reserve(specs, k->output_count + 1) != DF_OK) return NULL;
  if (step->settled) {
    for (int i = 0; i < k->output_count; i++) specs->items[i] = node->outputs.items[i].spec;
    return specs->items;
  }
  df_infer c = df_kernel_inputs(k);
  c.outputs = specs;
  if (df_infer_run(&c) != DF_OK) return NULL;
  if (specs->count == k->output_count) return specs->items;
  df_error_set(DF_INVALID_ARGUMENT, "expected %d outputs, got %d", k->output_count, specs->count);
  return NULL;
}

static df_status begin_step(df_run *run, df_frame *frame) {
  const df_step *step = frame->step;
  const df_node *node = step->node;
  df_kernel *k = &frame->kernel;
  k->op = node->op;
  k->attrs = node->attrs;
  k->input_count = node->inputs.count;
  k->out = k->in + k->input_count;
  k->output_count = node->outputs.count;
  k->phase = 0;
  for (int i = 0; i < k->input_count; i++) k->in[i] = load(frame, step->accesses[i]);
  if (run->watcher) DF_TRY(run->watcher->before(run->watcher, k));
  if (k->op->storage == DF_OUTPUTS_AWAITED) return k->op->kernel(k);
  for (int i = 0; frame->arena && i < k->output_count; i++) {
    const df_output *output = &node->outputs.items[i];
    if (output->arena_offset)
      k->out[i] = df_tensor_at(frame->arena + output->arena_offset, &output->spec);
  }
  const df_spec *specs = output_specs(run, step, k);
  return specs ? df_kernel_launch(k, specs) : df_error_code();
}

static df_status check_outputs(const df_node *node, const df_kernel *k) {
  for (int i = 0; i < k->output_count; i++) {
    const df_spec *expected = &node->outputs.items[i].spec;
    if (!df_spec_conforms(&k->out[i]->spec, expected)) {
      return df_invalid("output %d should be %s, got %s", i, df_spec_text(expected),
                        df_spec_text(&k->out[i]->spec));
    }
  }
  return DF_OK;
}

// Gives DF_SUSPENDED if the watcher wants a pause.
static df_status end_step(df_run *run, df_frame *frame, int64_t *budget) {
  const df_step *step = frame->step;
  df_kernel *k = &frame->kernel;
  if (!step->settled || k->op->storage >= DF_OUTPUTS_OWN) DF_TRY(check_outputs(step->node, k));
  df_watcher *watcher = run->watcher;
  df_status status = watcher ? watcher->after(watcher, step->node, k) : DF_OK;
  if (status != DF_OK && status != DF_SUSPENDED) return status;
  int32_t work = 0;
  for (int i = 0; i < k->input_count; i++) {
    if (k->in[i]) work += k->in[i]->size / ELEMENTS_PER_UNIT;
    df_release(k->in[i]);
    k->in[i] = NULL;
  }
  *budget -= work;
  frame->work += work + 1;
  for (int i = 0; i < k->output_count; i++) {
    store(frame, step->accesses[k->input_count + i], k->out[i]);
    k->out[i] = NULL;
  }
  frame->step++;
  return status;
}

// Placement is ignored while there is only cpu:0, and while a run is watched.
static bool runs_placed(const df_run *run, const df_frame *frame) {
  if (!frame->program->is_placed || frame->placement) return frame->placement;
  return df_device_count > 1 && !run->watcher && frame->step == frame->program->steps &&
         !frame->waiting;
}

// Advances the top frame by one step. Gives DF_SUSPENDED if the run must return to its caller.
static df_status advance(df_run *run, df_frame *frame, int64_t *budget) {
  df_kernel *k = &frame->kernel;
  df_status status;
  if (runs_placed(run, frame)) {
    status = df_run_placed(frame);
    frame->waiting = status == DF_SUSPENDED;
    return status;
  }
  if (!frame->waiting) {
    status = begin_step(run, frame);
  } else if (k->callee) {
    status = DF_SUSPENDED;
  } else {
    k->host = NULL;
    status = k->op->kernel(k);
  }
  frame->waiting = status == DF_SUSPENDED;
  if (status == DF_OK) return end_step(run, frame, budget);
  if (!frame->waiting || !k->callee) return status;
  DF_TRY(push_frame(run, k->callee, df_program_of_function(k->callee), &k->transfer));
  k->callee = NULL;
  return DF_OK;
}

static bool has_ended(const df_frame *frame) {
  return frame->step == frame->program->steps + frame->program->step_count;
}

static const df_node *as_traced(const df_node *node) { return node->origin ? node->origin : node; }

static const df_node *failing_node(const df_frame *frame) {
  return frame->kernel.failed ? frame->kernel.failed : frame->step->node;
}

void df_run_locate_error(const df_run *run) {
  int level = 0;
  for (const df_frame *frame = run->top; frame; frame = frame->caller) {
    // The task that failed has added this frame to the message already.
    if (frame->placement) continue;
    if (has_ended(frame) && !df_error_append_call(&level, frame->graph->name, NULL)) return;
    // A caller in another graph has a frame of its own, unless a fused loop ran its function.
    for (const df_node *node = has_ended(frame) ? NULL : failing_node(frame);
         node && (frame->kernel.failed || node->graph == frame->graph); node = node->caller) {
      const df_node *traced = as_traced(node);
      if (!df_error_append_call(&level, traced->graph->name, traced->source)) return;
    }
  }
}

// Whether a frame that has just suspended is blocked on tasks, as opposed to a host or a mere
// yield.
static bool waits_for_tasks(const df_frame *frame) {
  if (!frame->waiting || frame->kernel.host) return false;
  return frame->placement || frame->kernel.op->storage == DF_OUTPUTS_AWAITED;
}

static df_status run_steps(df_run *run, int32_t budget) {
  int64_t left = budget > 0 ? budget : INT64_MAX;
  if (run->resumed) df_compilations_clear(&run->compilations);
  run->resumed = true;
  run->blocked = false;
  for (df_frame *frame; (frame = run->top); left--) {
    if (left <= 0) return DF_SUSPENDED;
    bool ended = has_ended(frame);
    df_status status = ended ? return_from_frame(run) : advance(run, frame, &left);
    if (status == DF_OK) continue;
    if (status == DF_SUSPENDED) {
      run->blocked = waits_for_tasks(frame);
    } else {
      if (!ended && !frame->placement) {
        const df_node *node = as_traced(failing_node(frame));
        df_error_prepend("%s: ", node->label ? node->label : df_op_label(node->op));
      }
      df_run_locate_error(run);
      df_run_cancel(run);
    }
    return status;
  }
  return DF_OK;
}

df_status df_run_resume(df_run *run, int32_t budget) {
  if (run->is_running) return df_fail_interrupted();
  run->is_running = true;
  df_status status = run_steps(run, budget);
  run->is_running = false;
  return status;
}
