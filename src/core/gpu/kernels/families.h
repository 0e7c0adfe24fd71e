// The families of ops that have code for the GPU.
#ifndef DF_GPU_KERNELS_FAMILIES_H
#define DF_GPU_KERNELS_FAMILIES_H

#include "gpu/wgsl/shader.h"
#include "graph/expr.h"

// For descriptors.
bool df_always_checks(const df_node *node);

// The descriptors of each family, ended by a zeroed one.
extern const df_gpu_op df_gpu_reductions[];
extern const df_gpu_op df_gpu_searches[];
extern const df_gpu_op df_gpu_scans[];
extern const df_gpu_op df_gpu_movements[];
extern const df_gpu_op df_gpu_slices[];
extern const df_gpu_op df_gpu_pads[];
extern const df_gpu_op df_gpu_joins[];
extern const df_gpu_op df_gpu_diagonals[];
extern const df_gpu_op df_gpu_encodings[];
extern const df_gpu_op df_gpu_gathers[];
extern const df_gpu_op df_gpu_scatters[];
extern const df_gpu_op df_gpu_samples[];
extern const df_gpu_op df_gpu_products[];
extern const df_gpu_op df_gpu_quantized[];
extern const df_gpu_op df_gpu_convolutions[];
extern const df_gpu_op df_gpu_depthwise[];
extern const df_gpu_op df_gpu_pools[];
extern const df_gpu_op df_gpu_resizes[];
extern const df_gpu_op df_gpu_crops[];

#endif
