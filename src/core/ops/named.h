// The ops that other code names: a pattern that matches one op, or a kernel that runs another's.
// Code that concerns a class of ops should ask for their kind instead; see graph/kind.h.
#ifndef DF_OPS_NAMED_H
#define DF_OPS_NAMED_H

#include "graph/op.h"

extern const df_op df_op_add_n, df_op_add_v2, df_op_assert, df_op_assign_variable,
    df_op_batch_matmul, df_op_bias_add, df_op_broadcast_to, df_op_cast, df_op_concat, df_op_einsum,
    df_op_empty_tensor_list, df_op_ensure_shape, df_op_expand_dims, df_op_fill, df_op_gather,
    df_op_gather_nd, df_op_identity, df_op_identity_n, df_op_if, df_op_less, df_op_logical_and,
    df_op_logical_not, df_op_lookup_table_find_v2, df_op_lower_bound, df_op_matmul,
    df_op_matrix_band_part, df_op_matrix_diag, df_op_matrix_diag_part, df_op_matrix_set_diag,
    df_op_matrix_solve, df_op_matrix_solve_ls, df_op_matrix_triangular_solve, df_op_maximum,
    df_op_mean, df_op_minimum, df_op_mirror_pad, df_op_mul, df_op_neg, df_op_one_hot,
    df_op_ones_like, df_op_pack, df_op_pad, df_op_pad_v2, df_op_pow, df_op_prevent_gradient,
    df_op_quantized_gather, df_op_rank, df_op_read_and_add_variable, df_op_read_variable,
    df_op_real_div, df_op_reshape, df_op_resource_gather, df_op_reverse, df_op_scatter_nd,
    df_op_shape, df_op_size, df_op_slice, df_op_split, df_op_split_v, df_op_squeeze,
    df_op_stateful_partitioned_call, df_op_strided_slice, df_op_strided_slice_grad, df_op_sub,
    df_op_tensor_list_concat_v2, df_op_tensor_list_element_shape, df_op_tensor_list_from_tensor,
    df_op_tensor_list_get_item, df_op_tensor_list_length, df_op_tensor_list_pop_back,
    df_op_tensor_list_push_back, df_op_tensor_list_reserve, df_op_tensor_list_resize,
    df_op_tensor_list_set_item, df_op_tensor_list_split, df_op_tensor_list_stack,
    df_op_tensor_scatter_add, df_op_tensor_scatter_max, df_op_tensor_scatter_min,
    df_op_tensor_scatter_update, df_op_tile, df_op_transpose, df_op_unpack,
    df_op_unsorted_segment_max, df_op_unsorted_segment_min, df_op_unsorted_segment_prod,
    df_op_unsorted_segment_sum, df_op_upper_bound, df_op_zeros_like;
extern const df_op df_op_cumsum, df_op_select_v2, df_op_range, df_op_softmax, df_op_square,
    df_op_sum, df_op_unique;

#endif
