// Two ops that only the compiler makes. Together they sum gathered rows by segment, without ever
// storing those rows.
#ifndef DF_OPS_MATH_SEGMENT_H
#define DF_OPS_MATH_SEGMENT_H

#include "graph/op.h"

// (table, indices) -> int32 rows. It fails as a gather along the first axis would; or if its
// attribute says so, gives -1 for an index that is out of range.
extern const df_op df_checked_rows;
// (table, ids, count, rows) or (table, ids, count, rows, scales) -> UnsortedSegmentSum of those
// rows of a float32 table, each times its scale.
extern const df_op df_gathered_sum;

// Where segments have more rows than this on average, float32 is too coarse for a running sum.
enum { DF_LONG_SEGMENT = 1024 };

#endif
