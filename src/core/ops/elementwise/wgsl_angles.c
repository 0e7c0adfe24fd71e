// Periodic functions and their inverses in WGSL, with the polynomials of kernels/vector_generic.h.
// WGSL's own sin and cos may be off by 2^-11, and by anything beyond pi; its atan by 4096 ULP.
#include "ops/elementwise/define.h"

// The 96 bits of 2 / pi from bit `first` on, counting from a word of zeros before the point.
DF_WGSL_FUNCTION("two_over_pi",
                 "fn two_over_pi(first: u32) -> vec3u {\n"
                 "var words = vec4u(0, 0xa2f9836e, 0x4e441529, 0xfc2757d1);\n"
                 "var later = vec4u(0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab);\n"
                 "for (var n = first / 32; n > 0; n--) {\n"
                 "words = vec4(words.yzw, later.x);\n"
                 "later = later.yzwx;\n"
                 "}\n"
                 "let shift = vec3(first % 32);\n"
                 "return (words.xyz << shift) | ((words.yzw >> vec3(1)) >> (31 - shift));\n"
                 "}");

// (quadrant, r) with |x| = quadrant pi / 2 + r, modulo a turn, and |r| <= pi / 4. This is Payne and
// Hanek's reduction, in integers, which no reassociation can spoil: |x| 2 / pi modulo 4 has 62 bits
// after the point.
DF_WGSL_FUNCTION("angle_split",
                 "fn angle_split(x: f32) -> vec2f {\n"
                 "if (!is_finite(x)) { return vec2(0, quiet_nan()); }\n"
                 "if (abs(x) < 0.785) { return vec2(0, abs(x)); }\n"
                 "let m = f32_significand(x);\n"
                 "let bits = two_over_pi(f32_exponent(x) - 120);\n"
                 "let ends = vec2(wide_product(m, bits[2])[1], m * bits[0]);\n"
                 "let quarters = i64_add(wide_product(m, bits[1]), ends);\n"
                 "let quadrant = (quarters[1] + 0x20000000) >> 30;\n"
                 "let rest = quarters - vec2(0, quadrant << 30);\n"
                 "let size = dot(vec2f(i64_abs(rest)), vec2f(0x1p-62, 0x1p-30)) * 1.57079633;\n"
                 "return vec2(f32(quadrant), select(size, -size, i32(rest[1]) < 0));\n"
                 "}");

// The sine of such an angle, advanced by a number of right angles.
DF_WGSL_FUNCTION("angle_sine",
                 "fn angle_sine(angle: vec2f, right_angles: u32) -> f32 {\n"
                 "let r = angle[1];\n"
                 "let z = r * r;\n"
                 "let tail = -0.166666538 + z * (0.00833215099 - z * 0.000195139539);\n"
                 "let c = vec4f(1, -0.5, 0.0416666456, -0.00138873036);\n"
                 "let quadrant = u32(angle[0]) + right_angles;\n"
                 "let cosine = horner(z, c, 2.44316379e-5);\n"
                 "let size = select(cosine, r + r * z * tail, quadrant % 2 == 0);\n"
                 "return select(size, -size, (quadrant & 2) != 0);\n"
                 "}");

// Two zeros lie on the axis, and two infinities on the diagonal.
DF_WGSL_FUNCTION("f32_atan2",
                 "fn f32_atan2(y: f32, x: f32) -> f32 {\n"
                 "let ratio = f32_div(min(abs(x), abs(y)), max(abs(x), abs(y)));\n"
                 "let t = select(ratio, f32(x != 0), abs(x) == abs(y));\n"
                 "let z = t * t;\n"
                 "let first = vec4f(-0.333331525, 0.199937731, -0.142110556, 0.106660046);\n"
                 "let last = vec4f(-0.0755221471, 0.0432118624, -0.0163679291, 0.00292069232);\n"
                 "var angle = t + t * z * horner(z, first, horner(z, last, 0));\n"
                 "angle = select(angle, 1.57079633 - angle, abs(y) > abs(x));\n"
                 "angle = select(angle, 3.14159265 - angle, has_sign(x));\n"
                 "return keep_nan(x, keep_nan(y, copy_sign(angle, y)));\n"
                 "}");
