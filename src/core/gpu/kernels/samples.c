// Random numbers. Each op spends the words of its Philox stream as kernels/random.c does, so a seed
// gives the CPU's bits and uniform numbers, and its normal ones up to rounding. A block of the
// stream needs none before it, so these are fused like any other element.
#include "gpu/kernels/families.h"

enum { SHAPE, SEED, KEY = SEED, COUNTER };

// As in kernels/philox.c.
static const char PHILOX[] =
    "struct Stream { key: vec2u, start: vec2u, nonce: vec2u }\n"
    "fn philox(stream: Stream, block: vec2u) -> vec4u {\n"
    "let low = i64_add(stream.start, block);\n"
    "var words = vec4(low, i64_add(stream.nonce, vec2(u32(u64_less(low, block)), 0)));\n"
    "var key = stream.key;\n"
    "for (var n = 0; n < 10; n++) {\n"
    "let a = wide_product(words[0], 0xd2511f53);\n"
    "let c = wide_product(words[2], 0xcd9e8d57);\n"
    "words = vec4(c[1] ^ words[1] ^ key[0], c[0], a[1] ^ words[3] ^ key[1], a[0]);\n"
    "key += vec2u(0x9e3779b9, 0xbb67ae85);\n"
    "}\n"
    "return words;\n"
    "}\n"
    "fn seeded_stream(first: vec2u, second: vec2u) -> Stream {\n"
    "let words = philox(Stream(vec2u(0x3ec8f720, 0x02461e29), first, second), vec2u());\n"
    "return Stream(words.xy, vec2u(), words.zw);\n"
    "}";

// The CPU multiplies by 2 pi in float64 and rounds once. Near a zero of the sine another rounding
// would show, so here 2 pi has 64 bits.
static const char NORMALS[] =
    "fn box_muller(words: vec2u) -> vec2f {\n"
    "let m = words & vec2(0x7fffff);\n"
    "let rest = vec2(wide_product(m[1], 0x2168c235)[1], 0);\n"
    "let turned = f32_of_u64(i64_add(wide_product(m[1], 0xc90fdaa2), rest)) * 0x1p-52f;\n"
    "let angle = angle_split(turned);\n"
    "let radius = sqrt(-2 * f32_log(max(f32(m[0]) * 0x1p-23f, 1e-7)));\n"
    "return radius * vec2(angle_sine(angle, 0), angle_sine(angle, 1));\n"
    "}\n"
    "fn normals(words: vec4u) -> vec4f { return vec4(box_muller(words.xy), box_muller(words.zw)); "
    "}";

// Each group of four has 256 blocks set aside, and takes the first four samples that are within 2.
static const char TRUNCATED_NORMALS[] =
    "fn truncated_normals(stream: Stream, group: u32) -> vec4f {\n"
    "var kept = vec4f();\n"
    "var count = 0;\n"
    "for (var block = vec2(group << 8, group >> 24); count < 4; block[0]++) {\n"
    "let samples = normals(philox(stream, block));\n"
    "for (var k = 0; k < 4; k++) {\n"
    "if (count < 4 && abs(samples[k]) < 2) {\n"
    "kept = vec4(kept.yzw, samples[k]);\n"
    "count++;\n"
    "}\n"
    "}\n"
    "}\n"
    "return kept;\n"
    "}";

// Declares `stream`. Only a seed may be of either integer dtype; see ops/random/stream.h.
static void open_stream(df_shader *s, const df_node *node) {
  df_wgsl_declare(s, "%s", PHILOX);
  if (node->op->inputs[SEED].type) {
    df_value seed = df_input(node, SEED);
    df_wgsl(s, "let stream = seeded_stream(%s, %s);", df_wgsl_long_at(s, seed, "0"),
            df_wgsl_long_at(s, seed, "1"));
  } else {
    df_value counter = df_input(node, COUNTER);
    df_wgsl(s, "let stream = Stream(%s, %s, %s);", df_wgsl_long_at(s, df_input(node, KEY), "0"),
            df_wgsl_long_at(s, counter, "0"), df_wgsl_long_at(s, counter, "1"));
  }
}

// Floats.

// `group` is the expression for the four samples among which is element `i`.
static bool take_from(df_shader *s, df_value output, int width, const char *group) {
  open_stream(s, output.node);
  df_wgsl(s, "let samples = %s;\nreturn samples%s;", group, width > 1 ? "" : "[i % 4]");
  return true;
}

static bool uniform(df_shader *s, df_value output, int width) {
  return take_from(s, output, width,
                   "vec4f(philox(stream, vec2(i / 4, 0)) & vec4(0x7fffff)) * 0x1p-23f");
}

static bool normal(df_shader *s, df_value output, int width) {
  df_wgsl_declare(s, "%s", NORMALS);
  return take_from(s, output, width, "normals(philox(stream, vec2(i / 4, 0)))");
}

static bool truncated(df_shader *s, df_value output, int width) {
  df_wgsl_declare(s, "%s", NORMALS);
  df_wgsl_declare(s, "%s", TRUNCATED_NORMALS);
  return take_from(s, output, width, "truncated_normals(stream, i / 4)");
}

// Integers.

// Declares `bits`: the word of an int32 element, or the two of an int64.
static void draw_bits(df_shader *s, df_value output) {
  bool is_long = df_spec_of(output)->dtype == DF_INT64;
  open_stream(s, output.node);
  df_wgsl(s, "let words = philox(stream, vec2(i / %d, 0));", is_long ? 2 : 4);
  df_wgsl(s, "let bits = %s;", is_long ? "select(words.xy, words.zw, i % 2 == 1)" : "words[i % 4]");
}

static void bits_element(df_shader *s, df_value output) {
  draw_bits(s, output);
  df_wgsl(s, "return %s(bits);", df_type_of(output, 1));
}

static df_value bound(const df_node *node, bool is_upper) {
  return df_input(node, node->inputs.count - 2 + is_upper);
}

static uint64_t range_of(const df_node *node) {
  return (uint64_t)df_tensor_int(df_constant_of(bound(node, true)), 0) -
         (uint64_t)df_tensor_int(df_constant_of(bound(node, false)), 0);
}

// The CPU skips the patterns of 64 bits that would favour small results, which moves all later
// draws along. For a range of 32 bits that is less than one pattern in 2^32, so it is ignored.
static const char *integers_refusal(const df_node *node) {
  if (!df_constant_of(bound(node, false)) || !df_constant_of(bound(node, true))) {
    return "its bounds are not known until it runs";
  }
  return range_of(node) > UINT32_MAX ? "its range has more than 32 bits" : NULL;
}

static void integers_element(df_shader *s, df_value output) {
  const char *least = df_wgsl_scalar(s, bound(output.node, false));
  unsigned range = (unsigned)range_of(output.node);
  draw_bits(s, output);
  df_wgsl(s,
          df_spec_of(output)->dtype == DF_INT64
              ? "return i64_add(%s, u64_divide(bits, vec2(%uu, 0)).zw);"
              : "return %s + i32(bits %% %uu);",
          least, range);
}

// The form with a seed, and that with a key.
#define BOTH_FORMS(name_, ...)                                   \
  {.name = name_, .settings = DF_INPUT(SHAPE), __VA_ARGS__}, {   \
    .name = name_ "V2", .settings = DF_INPUT(SHAPE), __VA_ARGS__ \
  }

const df_gpu_op df_gpu_samples[] = {
    BOTH_FORMS("StatelessRandomUniform", .elements = uniform),
    BOTH_FORMS("StatelessRandomNormal", .elements = normal),
    BOTH_FORMS("StatelessTruncatedNormal", .elements = truncated),
    BOTH_FORMS("StatelessRandomUniformFullInt", .element = bits_element),
    BOTH_FORMS("StatelessRandomUniformInt", .refusal = integers_refusal,
               .element = integers_element),
    {0},
};
