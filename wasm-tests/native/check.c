// Runs the registered tests: all, or those whose file or name contains one of the arguments.
#include "check.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "graph/verify.h"
#include "kernels/fft/fft.h"

static check_test *tests, **tests_end = &tests;
static jmp_buf end_of_test;

void check_register(check_test *test) {
  *tests_end = test;
  tests_end = &test->next;
}

void check_fail(const char *file, int line, const char *format, ...) {
  va_list args;
  va_start(args, format);
  printf("%s:%d: ", file, line);
  vprintf(format, args);
  printf("\n");
  va_end(args);
  longjmp(end_of_test, 1);
}

void check_equal(const char *file, int line, const char *text, int64_t actual, int64_t expected) {
  if (actual == expected) return;
  check_fail(file, line, "%s is %" PRId64 ", not %" PRId64, text, actual, expected);
}

void check_near(const char *file, int line, const char *text, double actual, double expected,
                double tolerance) {
  if (actual == expected || (isnan(actual) && isnan(expected))) return;
  if (isfinite(expected) && fabs(actual - expected) <= tolerance) return;
  check_fail(file, line, "%s is %.17g, not within %g of %.17g", text, actual, tolerance, expected);
}

void check_string(const char *file, int line, const char *text, const char *actual,
                  const char *expected) {
  if (!actual) check_fail(file, line, "%s is NULL, not \"%s\"", text, expected);
  if (strcmp(actual, expected) == 0) return;
  check_fail(file, line, "%s is \"%s\", not \"%s\"", text, actual, expected);
}

void check_status(const char *file, int line, const char *text, df_status actual,
                  df_status expected, const char *fragment) {
  const char *message = actual == DF_OK ? "" : df_error_message();
  if (actual == expected && strstr(message, fragment)) return;
  check_fail(file, line, "%s gave %s \"%s\", not %s \"%s\"", text, df_status_name(actual), message,
             df_status_name(expected), fragment);
}

static bool is_selected(const check_test *test, int filter_count, char **filters) {
  for (int i = 0; i < filter_count; i++) {
    if (strstr(test->file, filters[i]) || strstr(test->name, filters[i])) return true;
  }
  return filter_count == 0;
}

static bool passes(const check_test *test) {
  size_t live = df_live_bytes();
  // The test before may have ended with a failure still to come.
  df_fail_allocation(0);
  if (setjmp(end_of_test)) return false;
  (void)df_take_verifier_fault();
  test->body();
  const char *fault = df_take_verifier_fault();
  if (fault) check_fail(test->file, 0, "%s", fault);
  df_fft_forget_plans();
  if (df_live_bytes() == live) return true;
  printf("%s: live bytes went from %zu to %zu\n", test->file, live, df_live_bytes());
  return false;
}

int main(int argc, char **argv) {
  // A sanitizer ends the process without flushing.
  if (setvbuf(stdout, NULL, _IOLBF, BUFSIZ) != 0) return EXIT_FAILURE;
  df_verifying = true;
  int passed = 0, failed = 0;
  for (const check_test *test = tests; test; test = test->next) {
    if (!is_selected(test, argc - 1, argv + 1)) continue;
    if (passes(test)) {
      passed++;
    } else {
      failed++;
      printf("FAILED %s\n", test->name);
    }
  }
  printf("%d passed, %d failed\n", passed, failed);
  // A failed test leaves its memory behind: skip the leak report, which would bury the cause.
  if (failed > 0) _Exit(EXIT_FAILURE);
  return passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
