#include "gpu/kernels/families.h"

const df_gpu_op df_gpu_gathers[] = {{0}};
