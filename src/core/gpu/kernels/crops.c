// CropAndResize. The last bit of a position decides whether the edge of a box is inside the image,
// and the CPU rounds a quotient and a multiply-add once each. WGSL promises neither, so both are
// worked out in integers, and rounded by one addition.
#include "gpu/kernels/families.h"
#include "gpu/kernels/window.h"

enum { IMAGES, BOXES, BOX_INDICES, SIZE };
enum { METHOD, EXTRAPOLATION_VALUE };
enum { BILINEAR, NEAREST };
enum { LONGEST_SIDE = 1 << 16 };

// x / n, for 0 < n < 2^16.
static const char quotient[] =
    "fn exact_quotient(x: f32, n: u32) -> f32 {\n"
    "let parts = frexp(abs(x));\n"
    "let shift = countLeadingZeros(n) - 16;\n"
    "let divisor = n << shift;\n"
    "let dividend = u32(parts.fract * 0x1p24f) << 8;\n"
    "let rest = (dividend % divisor) << 16;\n"
    "let low = rest / divisor * 2 + u32(rest % divisor != 0);\n"
    "let digits = f32(dividend / divisor) + f32(low) * 0x1p-17f;\n"
    "return sign(x) * ldexp(digits, parts.exp + i32(shift) - 32);\n}";

// x in fixed point: its multiples of 2^-8, and two further digits of 12 bits.
static const char digits[] =
    "fn fixed_digits(x: f32) -> vec3i {\n"
    "let scaled = floor(x * vec3f(0x1p8, 0x1p20, 0x1p32));\n"
    "return vec3i(scaled - vec3(0, scaled.xy) * 4096);\n}";

// x * n + y, for n < 2^16. What is far outside any image need not be exact.
static const char multiply_add[] =
    "fn exact_multiply_add(x: f32, n: i32, y: f32) -> f32 {\n"
    "if (abs(x) * f32(n + 1) + abs(y) > 0x1p20f) { return x * f32(n) + y; }\n"
    "var sum = fixed_digits(x) * n + fixed_digits(y);\n"
    "sum.y += sum.z >> 12;\n"
    "sum.x += sum.y >> 12;\n"
    "return f32(sum.x) * 0x1p-8f + f32((sum.y & 4095) * 4096 + (sum.z & 4095)) * 0x1p-32f;\n}";

// Where output `sample` lies along an axis, which is 0 for y, in the box `edges`.
static const char *position_of(df_shader *s, const df_node *node, int axis, const char *sample) {
  int32_t last = df_spec_of(df_input(node, IMAGES))->dims[1 + axis] - 1;
  int32_t gaps = node->outputs.items[0].spec.dims[1 + axis] - 1;
  if (gaps == 0) {
    return df_wgsl_format(s, "(edges[%d] + edges[%d]) * %s", axis, axis + 2,
                          df_wgsl_float(s, (float)last / 2));
  }
  df_wgsl_declare(s, "%s\n%s\n%s", quotient, digits, multiply_add);
  df_wgsl(s, "let step_%s = exact_quotient((edges[%d] - edges[%d]) * %d, %d);", sample, axis + 2,
          axis, last, gaps);
  return df_wgsl_format(s, "exact_multiply_add(edges[%d], %d, f32(%s) * step_%s)", axis, last,
                        sample, sample);
}

static void read_box(df_shader *s, const df_node *node) {
  int32_t count = df_spec_of(df_input(node, IMAGES))->dims[0];
  df_wgsl(s, "let box = image;\nlet edges = %s(box * 4);",
          df_wgsl_reader(s, df_input(node, BOXES), 4));
  df_wgsl(s, "let index = %s(box);", df_wgsl_reader(s, df_input(node, BOX_INDICES), 1));
  const char *message = df_wgsl_format(s, "box {} is in image {}, but there are %d", count);
  df_wgsl(s,
          "if (u32(index) >= %d) {\n%s\n"
          "} else if (any((bitcast<vec4u>(edges) << vec4(1u)) >= vec4(0xff000000u))) {\n"
          "%s\n}",
          count, df_wgsl_fail(s, node, DF_OUT_OF_RANGE, message, "vec2(box, 0)", "index"),
          df_wgsl_fail(s, node, DF_INVALID_ARGUMENT, "box {} is not finite", "vec2(box, 0)", NULL));
}

static void crop(df_shader *s, const df_node *node, int width) {
  const int32_t *dims = df_spec_of(df_input(node, IMAGES))->dims;
  df_wgsl_pixel(s, &node->outputs.items[0].spec);
  read_box(s, node);
  const char *y = position_of(s, node, 0, "y"), *x = position_of(s, node, 1, "x");
  df_wgsl(s, "let at = vec2(%s, %s);", x, y);
  df_wgsl(s, "if (!all((at >= vec2f()) & (at <= vec2f(%d, %d)))) { return %s(%s); }", dims[2] - 1,
          dims[1] - 1, df_wgsl_type(DF_FLOAT32, width),
          df_wgsl_float(s, (float)node->attrs[EXTRAPOLATION_VALUE].f));
  df_wgsl(s, "{\nlet image = min(u32(index), %d);", dims[0] - 1);
  if (node->attrs[METHOD].i == NEAREST) {
    df_wgsl(s,
            "let pixel = (vec2u(at * 2) + 1) / 2;\n"
            "return %s(((image * %d + pixel.y) * %d + pixel.x) * %d + channel);",
            df_wgsl_reader(s, df_input(node, IMAGES), width), dims[1], dims[2], dims[3]);
  } else {
    df_wgsl_interpolate(s, df_input(node, IMAGES), width);
  }
  df_wgsl(s, "}");
}

DF_DEFINE_BY_PIXEL(crop)

static const char *crop_refusal(const df_node *node) {
  const int32_t *from = df_spec_of(df_input(node, IMAGES))->dims;
  const int32_t *to = node->outputs.items[0].spec.dims;
  for (int axis = 1; axis <= 2; axis++) {
    if (from[axis] > LONGEST_SIDE || to[axis] > LONGEST_SIDE) return "its images are too long";
  }
  return NULL;
}

const df_gpu_op df_gpu_crops[] = {
    {.name = "CropAndResize",
     .settings = DF_INPUT(SIZE),
     .refusal = crop_refusal,
     .checks = df_always_checks,
     .elements = crop_elements,
     .rereads = true},
    {0},
};
