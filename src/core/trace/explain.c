#include "trace/explain.h"

#include <string.h>

#include "base/text.h"

enum { MOST_CHANGES = 8, LONGEST_TEXT = 240 };

static void write_utf8(df_text *text, uint32_t c) {
  int tail = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  uint8_t bytes[4] = {(uint8_t)(tail == 0 ? c : 0xff80U >> tail | c >> 6 * tail)};
  for (int i = 1; i <= tail; i++) bytes[i] = (uint8_t)(0x80 | (c >> 6 * (tail - i) & 0x3f));
  df_text_write(text, bytes, (size_t)tail + 1);
}

static void write_units(df_text *text, const df_token *token, int first) {
  int end = token->length < LONGEST_TEXT ? token->length : LONGEST_TEXT;
  for (int i = first; i < end; i++) {
    uint32_t c = (uint32_t)token->payload[i];
    if (c >> 10 == 0x36 && i + 1 < end && token->payload[i + 1] >> 10 == 0x37) {
      c = 0x10000 + ((c & 0x3ff) << 10 | ((uint32_t)token->payload[++i] & 0x3ff));
    }
    write_utf8(text, c);
  }
  if (end < token->length) df_text_print(text, "...");
}

static void write_quoted(df_text *text, const df_token *token) {
  df_text raw = {0};
  write_units(&raw, token, 0);
  df_text_quote(text, df_text_chars(&raw), (size_t)raw.chars.count);
  text->failed = text->failed || raw.failed;
  df_text_free(&raw);
}

static bool is_identifier(const df_token *token) {
  for (int i = 0; i < token->length; i++) {
    int32_t c = token->payload[i];
    bool letter = ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$';
    if (!letter && (i == 0 || c < '0' || c > '9')) return false;
  }
  return token->kind == DF_TOKEN_STRING && token->length > 0;
}

static void write_variable(df_text *text, const df_token *token) {
  df_spec handle = df_token_spec(token);
  df_spec content = df_spec_content(&handle);
  df_text_print(text, "variable ");
  if (token->payload[DF_VARIABLE_SERIAL]) {
    df_text_print(text, "#%d ", token->payload[DF_VARIABLE_SERIAL]);
  }
  df_text_print(text, "%s", df_spec_text(&content));
  if (token->payload[DF_VARIABLE_ALIAS]) {
    df_text_print(text, " (variable argument %d again)", token->payload[DF_VARIABLE_ALIAS]);
  }
}

static void write_value(df_text *text, const df_token *token);

static void write_items(df_text *text, const df_token *token) {
  const df_token *child = df_token_next(token);
  for (int i = 0; i < token->payload[0]; i++, child = df_token_skip(child)) {
    if (i > 0) df_text_print(text, ", ");
    if (text->chars.count > LONGEST_TEXT) {
      df_text_print(text, "... %d more", token->payload[0] - i);
      break;
    }
    if (token->kind != DF_TOKEN_ARRAY) {
      if (token->kind == DF_TOKEN_OBJECT && is_identifier(child)) {
        write_units(text, child, 0);
      } else {
        write_value(text, child);
      }
      df_text_print(text, token->kind == DF_TOKEN_MAP ? " => " : ": ");
      child = df_token_skip(child);
    }
    write_value(text, child);
  }
}

static void write_composite(df_text *text, const df_token *token) {
  const df_token *meta = df_token_next(token);
  write_units(text, token, 1);
  df_text_print(text, "(");
  write_value(text, df_token_skip(meta));
  if (meta->kind != DF_TOKEN_ABSENT) {
    df_text_print(text, ", meta: ");
    write_value(text, meta);
  }
  df_text_print(text, ")");
}

// The recursion is as deep as the arguments are nested, which JavaScript has limited.
static void write_value(df_text *text, const df_token *token) {
  switch (token ? token->kind : -1) {
    case DF_TOKEN_TENSOR: {
      df_spec spec = df_token_spec(token);
      df_text_print(text, "%s", df_spec_text(&spec));
      break;
    }
    case DF_TOKEN_VARIABLE: write_variable(text, token); break;
    case DF_TOKEN_NUMBER: {
      double number;
      memcpy(&number, token->payload, sizeof number);
      df_text_number(text, number, false);
      break;
    }
    case DF_TOKEN_STRING: write_quoted(text, token); break;
    case DF_TOKEN_LITERAL: write_units(text, token, 0); break;
    case DF_TOKEN_ABSENT: df_text_print(text, "undefined"); break;
    case DF_TOKEN_IDENTITY:
      write_units(text, token, 1);
      df_text_print(text, " #%d", token->payload[0]);
      break;
    case DF_TOKEN_ARRAY:
    case DF_TOKEN_OBJECT:
    case DF_TOKEN_MAP:
      df_text_print(text, "%s%s", token->kind == DF_TOKEN_MAP ? "Map " : "",
                    token->kind == DF_TOKEN_ARRAY ? "[" : "{");
      write_items(text, token);
      df_text_print(text, token->kind == DF_TOKEN_ARRAY ? "]" : "}");
      break;
    case DF_TOKEN_COMPOSITE: write_composite(text, token); break;
    default: df_text_print(text, "(not given)");
  }
}

static df_string *text_of(const df_token *token) {
  df_text text = {0};
  write_value(&text, token);
  return df_text_finish(&text);
}

// Takes the strings. If one is NULL, passes on its maker's error.
static df_tensor *tensor_of(const df_spec *spec, df_string **strings) {
  int64_t count = df_spec_size(spec);
  bool whole = true;
  for (int i = 0; i < count; i++) whole = whole && strings[i];
  df_tensor *t = whole ? df_tensor_from(spec, strings) : NULL;
  for (int i = 0; i < count; i++) df_release(strings[i]);
  return t;
}

df_tensor *df_key_texts(df_key key) {
  df_spec spec = df_spec_vector(DF_STRING, 0);
  for (const df_token *t = key.begin; t < key.end; t = df_token_skip(t)) spec.dims[0]++;
  df_string **texts = df_new(df_string *, spec.dims[0]);
  if (!texts) return NULL;
  int i = 0;
  for (const df_token *t = key.begin; t < key.end; t = df_token_skip(t)) texts[i++] = text_of(t);
  df_tensor *result = tensor_of(&spec, texts);
  df_free(texts);
  return result;
}

// One step of a path, linked to those before it.
typedef struct path {
  const struct path *parent;
  const char *name;     // an argument, or a part of a composite; or else
  const df_token *key;  // of an object or a map; or else
  int index;
} path;

static void write_path(df_text *text, const path *step) {
  if (step->parent) write_path(text, step->parent);
  if (step->name) {
    df_text_print(text, "%s", step->name);
  } else if (!step->key) {
    df_text_print(text, "[%d]", step->index);
  } else if (is_identifier(step->key)) {
    df_text_print(text, ".");
    write_units(text, step->key, 0);
  } else {
    df_text_print(text, "[");
    write_value(text, step->key);
    df_text_print(text, "]");
  }
}

typedef struct difference {
  const df_tensor *names;  // NULL to count only
  int count;
  df_string *cells[3 * MOST_CHANGES];
} difference;

static void report(difference *d, const path *at, const df_token *before, const df_token *now) {
  if (d->names && d->count < MOST_CHANGES) {
    df_string **row = &d->cells[3 * (size_t)d->count];
    df_text text = {0};
    write_path(&text, at);
    row[0] = df_text_finish(&text);
    row[1] = text_of(before);
    row[2] = text_of(now);
  }
  d->count++;
}

static bool have_same_keys(const df_token *a, const df_token *b) {
  const df_token *x = df_token_next(a);
  const df_token *y = df_token_next(b);
  for (int i = 0; i < a->payload[0]; i++) {
    if (!df_token_equal(x, y)) return false;
    x = df_token_skip(df_token_skip(x));
    y = df_token_skip(df_token_skip(y));
  }
  return true;
}

static void compare(difference *d, const path *at, const df_token *before, const df_token *now) {
  bool keyed = now && (now->kind == DF_TOKEN_OBJECT || now->kind == DF_TOKEN_MAP);
  if (!before || !now || !df_token_fits(now, before) || (keyed && !have_same_keys(before, now))) {
    report(d, at, before, now);
    return;
  }
  const df_token *x = df_token_next(before);
  const df_token *y = df_token_next(now);
  int count = (int)(df_token_children(now) / (keyed ? 2 : 1));
  for (int i = 0; i < count; i++, x = df_token_skip(x), y = df_token_skip(y)) {
    path step = {.parent = at, .index = i};
    if (now->kind == DF_TOKEN_COMPOSITE) step.name = i == 0 ? ".meta" : "";
    if (keyed) {
      step.key = y;
      x = df_token_skip(x);
      y = df_token_skip(y);
    }
    compare(d, &step, x, y);
  }
}

static void compare_keys(difference *d, df_key before, df_key now) {
  const df_token *x = before.begin;
  const df_token *y = now.begin;
  for (int i = 0; x < before.end || y < now.end; i++) {
    bool named = d->names && i < d->names->size;
    path argument = {.name = named ? df_string_bytes(((df_string **)d->names->data)[i]) : "?"};
    compare(d, &argument, x < before.end ? x : NULL, y < now.end ? y : NULL);
    if (x < before.end) x = df_token_skip(x);
    if (y < now.end) y = df_token_skip(y);
  }
}

int df_key_distance(df_key before, df_key now) {
  difference d = {0};
  compare_keys(&d, before, now);
  return d.count;
}

df_tensor *df_key_changes(df_key before, df_key now, const df_tensor *names) {
  difference d = {.names = names};
  compare_keys(&d, before, now);
  int rows = d.count < MOST_CHANGES ? d.count : MOST_CHANGES;
  return tensor_of(&(df_spec){.dtype = DF_STRING, .rank = 2, .dims = {rows, 3}}, d.cells);
}
