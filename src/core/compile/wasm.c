#include "compile/wasm.h"

#include <string.h>

static void write_leb(df_text *to, uint32_t value) {
  uint8_t bytes[5];
  size_t length = 0;
  for (; value >= 0x80; value >>= 7) bytes[length++] = (uint8_t)(value | 0x80);
  bytes[length++] = (uint8_t)value;
  df_text_write(to, bytes, length);
}

// Moves `from` to the end of `to`.
static void append(df_text *to, df_text *from) {
  df_text_write(to, from->chars.items, (size_t)from->chars.count);
  to->failed |= from->failed;
  df_text_free(from);
}

void df_emit_with(df_code *code, uint8_t opcode, uint32_t index) {
  df_emit(code, opcode);
  write_leb(&code->body, index);
}

void df_emit_int(df_code *code, int32_t value) {
  df_emit(code, WASM_I32_CONST);
  for (; value < -64 || value >= 64; value >>= 7) df_emit(code, (uint8_t)(value | 0x80));
  df_emit(code, value & 0x7f);
}

int df_code_local(df_code *code, uint8_t type) {
  df_text_write(&code->local_types, &type, 1);
  code->body.failed |= code->local_types.failed;
  return DF_WASM_PARAMS + code->local_types.chars.count - 1;
}

int df_code_constant(df_code *code, const void *bytes) {
  df_wasm_constant constant;
  for (int i = 0; i < code->constants.count; i++) {
    constant = code->constants.items[i];
    if (memcmp(constant.bytes, bytes, sizeof constant.bytes) == 0) return constant.local;
  }
  memcpy(constant.bytes, bytes, sizeof constant.bytes);
  constant.local = df_code_local(code, WASM_V128);
  code->body.failed |= df_vec_push(&code->constants, constant) != DF_OK;
  return constant.local;
}

// Empties `code` into the form that a code section holds.
static df_text finish(df_code *code) {
  df_code whole = {0};
  write_leb(&whole.body, (uint32_t)code->local_types.chars.count);
  for (int i = 0; i < code->local_types.chars.count; i++) {
    df_emit(&whole, 1, code->local_types.chars.items[i]);
  }
  for (int i = 0; i < code->constants.count; i++) {
    const df_wasm_constant *constant = &code->constants.items[i];
    df_emit_simd(&whole, SIMD_CONST);
    df_text_write(&whole.body, constant->bytes, sizeof constant->bytes);
    df_emit_set(&whole, constant->local);
  }
  df_emit(code, WASM_END);
  append(&whole.body, &code->body);
  df_text_free(&code->local_types);
  df_vec_free(&code->constants);
  df_vec_free(&code->scratch);

  df_text sized = {0};
  write_leb(&sized, (uint32_t)whole.body.chars.count);
  append(&sized, &whole.body);
  return sized;
}

static void drop_sources(df_module *module) {
  df_text_free(&module->bodies);
  df_vec_free(&module->starts);
  df_map_free(&module->by_hash);
}

static void clear_module(void *object) {
  df_module *module = object;
  drop_sources(module);
  if (module->functions) df_engine_remove(module->functions, module->count);
  df_free(module->functions);
  df_text_free(&module->binary);
}

static const df_class module_class = {.name = "module", .clear = clear_module};

df_module *df_module_new(void) { return df_object_new(df_module, &module_class); }

int df_module_add(df_module *module, df_code *code) {
  df_text body = finish(code);
  df_text *bodies = &module->bodies;
  uint64_t hash = df_hash(df_text_chars(&body), (size_t)body.chars.count);
  int known = (int)(intptr_t)df_map_get(&module->by_hash, hash) - 1;
  if (known >= 0 && !body.failed && !bodies->failed) {
    int start = module->starts.items[known];
    if (bodies->chars.count - start >= body.chars.count &&
        memcmp(bodies->chars.items + start, body.chars.items, (size_t)body.chars.count) == 0) {
      df_text_free(&body);
      return known;
    }
  }
  void *number = (void *)(intptr_t)++module->count;  // NOLINT(performance-no-int-to-ptr)
  bodies->failed |= df_vec_push(&module->starts, bodies->chars.count) != DF_OK ||
                    df_map_put(&module->by_hash, hash, number) != DF_OK;
  append(bodies, &body);
  return module->count - 1;
}

static void write_section(df_text *to, uint8_t id, int count, df_text *entries) {
  df_text section = {0};
  write_leb(&section, (uint32_t)count);
  append(&section, entries);
  df_text_write(to, &id, 1);
  write_leb(to, (uint32_t)section.chars.count);
  append(to, &section);
}

enum { FUNCTION_SECTION = 3, EXPORT_SECTION = 7, CODE_SECTION = 10 };

static const char preamble[] =
    "\0asm\1\0\0\0"
    // Types, in the order of df_wasm_signature.
    "\1\x0f\2"
    "\x60\3\x7f\x7f\x7f\1\x7f"
    "\x60\3\x7b\x7b\x7b\1\x7b";

// The memory and the table, of any size. A shared memory must have a maximum.
#define IMPORTS(bytes, limits) "\2" bytes "\2\4core\6memory\2" limits "\4core\5table\1\x70\0\0"
static const char imports[] = IMPORTS("\x1f", "\0\0");
static const char shared_imports[] = IMPORTS("\x22", "\3\0\x80\x80\4");

df_status df_module_install(df_module *module) {
  if (module->count == 0) return DF_OK;
  df_text binary = {0}, types = {0}, exports = {0};
  df_text_write(&binary, preamble, sizeof preamble - 1);
  df_text_write(&binary, df_memory_is_shared ? shared_imports : imports,
                (df_memory_is_shared ? sizeof shared_imports : sizeof imports) - 1);
  for (int i = 0; i < module->count; i++) {
    write_leb(&types, DF_WASM_ROUTINE);
    // Its name is its index in eight digits.
    df_text_print(&exports, "\10%08d%c", i, 0);
    write_leb(&exports, (uint32_t)i);
  }
  write_section(&binary, FUNCTION_SECTION, module->count, &types);
  write_section(&binary, EXPORT_SECTION, module->count, &exports);
  write_section(&binary, CODE_SECTION, module->count, &module->bodies);
  drop_sources(module);

  module->bytes = binary.chars.count;
  df_function *functions = binary.failed ? NULL : df_new(df_function, module->count);
  df_status status = functions ? DF_OK : DF_RESOURCE_EXHAUSTED;
  if (functions && df_engine_install(binary.chars.items, binary.chars.count, functions)) {
    module->functions = functions;
  } else if (functions) {
    df_free(functions);
    status = df_fail(DF_FAILED_PRECONDITION, "the WebAssembly engine refused the module");
  }
  if (df_memory_is_shared) {
    module->binary = binary;
  } else {
    df_text_free(&binary);
  }
  return status;
}

void df_module_adopt(df_module *module) {
  df_engine_adopt(module->binary.chars.items, module->bytes, module->functions);
  module->adopted_in[df_thread] = df_pool_serial;
}
