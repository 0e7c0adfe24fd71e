// Exports for printing the tensors that JavaScript holds.
#include "abi/abi.h"
#include "value/summary.h"

// A tensor of more than MOST_UNABRIDGED elements shows only the ends of each axis.
enum { MOST_UNABRIDGED = 100, EDGE = 3, MOST_SHOWN = 300 };

static void write_index(df_text *text, const df_tensor *t, int32_t i) {
  (void)t;
  df_text_print(text, "%d", i);
}

// The summary of a tensor of the marshalled spec, with the index of each element in its place. So
// the elements, however many, need not be copied in.
df_string *DF_EXPORT(summaryTemplate)(void) {
  df_tensor t = {.spec = df_marshalled.spec, .size = (int32_t)df_spec_size(&df_marshalled.spec)};
  df_print_style style = {write_index, .edge = t.size > MOST_UNABRIDGED ? EDGE : INT32_MAX,
                          .limit = MOST_SHOWN, .marks_outer_cuts = true};
  df_text text = {0};
  df_text_styled(&text, &t, &style);
  return df_marshal_object(df_text_finish(&text));
}
