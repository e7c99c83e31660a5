/* Says which library a test program runs on. The build defines GLIBC, LINKED or PRELOADED. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "posix/tests/support.h"

#ifdef GLIBC
const bool ON_TICKPOOL = false;
#else
const bool ON_TICKPOOL = true;
#endif

#ifdef PRELOADED
/* Criterion starts this program anew for each test. */
__attribute__((constructor)) static void preload(void) {
    CHECK_OK(setenv("LD_PRELOAD", "posix/libtickpool-posix.so", true));
}
#endif

/* The sanitizers look for these names.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__tsan_default_options(void);

const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

const char *__tsan_default_options(void) {
    return "atexit_sleep_ms=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */

Test(provider, is_the_intended_library) {
    Dl_info symbol;
    CHECK(dladdr((void *)timer_create, &symbol));
    CHECK_EQ(strstr(symbol.dli_fname, "libtickpool-posix.so") != NULL, ON_TICKPOOL);
}

TEST(provider, its_threads_serve_a_timer) {
    fire_one(CLOCK_MONOTONIC);
    CHECK_EQ(threads_named("posix-helper"), ON_TICKPOOL);
}
