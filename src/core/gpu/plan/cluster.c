// Roots are taken in order. One joins the last cluster that it reads from, if it reads only what
// its own thread or row has there; or else a later cluster of its shape. So a cluster depends only
// on those before it.
#include "gpu/plan/inlining.h"
#include "gpu/plan/planner.h"

enum {
  MOST_MEMBERS = 48,
  MOST_CLUSTER_NODES = 256,
  // How far back a root looks for a cluster that it does not read from.
  MOST_SEARCHED = 32,
  // A longer row is shared among workgroups, unless there are rows enough to keep all busy.
  LONGEST_ROW = 1 << 16,
  MANY_ROWS = 256,
};

typedef struct clusterer {
  df_region *region;
  df_terms terms;
  int most_bindings;
} clusterer;

// The cluster that `root` would be alone, without its members.
static df_cluster shape_of(const df_term *root) {
  const df_gpu_op *op = df_gpu_op_of(root->value.node);
  df_axis span;
  if (op->reducer && df_reduced_span(root->value.node, &span) && span.inner == 1 &&
      (span.length <= LONGEST_ROW || span.outer >= MANY_ROWS)) {
    return (df_cluster){
        .kind = DF_CLUSTER_ROWS, .size = span.outer * span.length, .length = span.length};
  }
  return (df_cluster){.kind = op->kernel ? DF_CLUSTER_KERNEL : DF_CLUSTER_MAP,
                      .size = df_elements_of(root->value)};
}

// Rows compute their members again for each reduction, which not all can afford.
static bool may_be_repeated(const df_term *term) {
  const df_gpu_op *op = df_gpu_op_of(term->value.node);
  return op->reducer || !(term->is_compared || (df_is_by_element(op) && op->rereads));
}

static bool has_fitting_shape(const clusterer *c, const df_cluster *cluster,
                              const df_cluster *own) {
  if (own->kind == DF_CLUSTER_KERNEL) return false;
  if (cluster->kind == DF_CLUSTER_KERNEL) {
    const df_gpu_op *op = df_gpu_op_of(cluster->members.items[0].node);
    return own->kind == DF_CLUSTER_MAP && own->size == cluster->size && !op->stores_directly;
  }
  if (cluster->kind == DF_CLUSTER_MAP) {
    for (int i = 0; i < cluster->members.count && own->kind == DF_CLUSTER_ROWS; i++) {
      if (!may_be_repeated(df_term_of(&c->terms, cluster->members.items[i]))) return false;
    }
    return own->size == cluster->size;
  }
  if (own->kind == DF_CLUSTER_MAP && own->size == cluster->size / cluster->length) return true;
  return own->size == cluster->size &&
         (own->kind == DF_CLUSTER_MAP || own->length == cluster->length);
}

static bool has_leaf(const df_term *root, const df_term *term) {
  for (int i = 0; i < root->leaf_count; i++) {
    if (root->leaves[i].term == term) return true;
  }
  return false;
}

// Whether cluster `home` stays within the limits with `root`. Any member that has users outside it
// counts as stored, though they may join it later.
static bool has_room(const clusterer *c, int home, const df_term *root) {
  const df_values *members = &c->region->clusters.items[home].members;
  const df_term *inputs[DF_MOST_BINDINGS];
  int input_count = 0, others = 0, nodes = 0;
  for (int i = 0; i <= members->count; i++) {
    const df_term *member = i < members->count ? df_term_of(&c->terms, members->items[i]) : root;
    nodes += member->node_count;
    others += df_extra_bindings(member->value.node) +
              (member->is_output || member->users > has_leaf(root, member));
    for (int j = 0; j < member->leaf_count; j++) {
      const df_term *leaf = member->leaves[j].term;
      int at = 0;
      while (at < input_count && inputs[at] != leaf) at++;
      if (leaf->home == home || at < input_count) continue;
      if (input_count == c->most_bindings) return false;
      inputs[input_count++] = leaf;
    }
  }
  return input_count + others <= c->most_bindings && nodes <= MOST_CLUSTER_NODES &&
         members->count < MOST_MEMBERS;
}

static bool can_join(const clusterer *c, int home, const df_term *root, const df_cluster *own) {
  const df_cluster *cluster = &c->region->clusters.items[home];
  bool reads_it = false;
  for (const df_leaf *leaf = root->leaves; leaf < root->leaves + root->leaf_count; leaf++) {
    if (leaf->term->home != home) continue;
    if (leaf->divisor == 0) return false;
    reads_it = true;
  }
  // Sharing a dispatch with strangers is worth nothing that would slow either.
  if (!reads_it && cluster->kind != own->kind) return false;
  // An epilogue may be written out once for each element of a register tile.
  if (cluster->kind == DF_CLUSTER_KERNEL && df_gpu_op_of(root->value.node)->rereads) return false;
  if (cluster->kind == DF_CLUSTER_ROWS && !may_be_repeated(root)) return false;
  return has_fitting_shape(c, cluster, own) && has_room(c, home, root);
}

// The index of the cluster to join, which may be that of a new one.
static int choose_home(const clusterer *c, const df_term *root, const df_cluster *own) {
  int latest = DF_REGION_INPUT, count = c->region->clusters.count;
  for (int i = 0; i < root->leaf_count; i++) {
    if (root->leaves[i].term->home > latest) latest = root->leaves[i].term->home;
  }
  if (latest >= 0 && can_join(c, latest, root, own)) return latest;
  for (int home = count - 1; home > latest && home >= count - MOST_SEARCHED; home--) {
    if (can_join(c, home, root, own)) return home;
  }
  return count;
}

static df_status add_root(const clusterer *c, df_term *root) {
  df_cluster own = shape_of(root);
  // All the outputs of a kernel are in one cluster.
  bool follows = own.kind == DF_CLUSTER_KERNEL && root->value.index > 0;
  root->home = follows ? root[-1].home : choose_home(c, root, &own);
  if (root->home == c->region->clusters.count) DF_TRY(df_vec_push(&c->region->clusters, own));
  df_cluster *cluster = &c->region->clusters.items[root->home];
  if (own.kind == DF_CLUSTER_ROWS) {
    cluster->kind = own.kind;
    cluster->length = own.length;
  }
  for (int i = 0; i < root->leaf_count; i++) {
    root->leaves[i].term->users -= root->leaves[i].term->home == root->home;
  }
  return df_vec_push(&cluster->members, root->value);
}

static df_status fill_clusters(clusterer *c) {
  df_region *region = c->region;
  DF_TRY(df_find_terms(region, c->most_bindings, &c->terms));
  df_term *first = c->terms.items, *end = first + c->terms.count;
  for (const df_term *term = first; term < end; term++) {
    for (int i = 0; i < term->leaf_count && term->home == 0; i++) term->leaves[i].term->users++;
  }
  for (df_term *term = first; term < end; term++) {
    if (term->home == 0) DF_TRY(add_root(c, term));
  }
  for (const df_term *term = first; term < end; term++) {
    if (term->home == DF_INLINED) continue;
    uintptr_t number = (uintptr_t)(term->home - DF_INLINED);
    DF_TRY(df_map_put_number(&region->homes, df_value_key(term->value), number));
    if (term->home >= 0 && (term->is_output || term->users > 0)) {
      DF_TRY(df_vec_push(&region->clusters.items[term->home].stored, term->value));
    }
  }
  return DF_OK;
}

df_status df_cluster_region(df_region *region, int most_bindings) {
  clusterer c = {
      region, .most_bindings = most_bindings < DF_MOST_BINDINGS ? most_bindings : DF_MOST_BINDINGS};
  df_status status = fill_clusters(&c);
  df_terms_free(&c.terms);
  return status;
}
