/* Runs the program in README.md, as it stands on the page. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>

int readme_main(void);

#pragma GCC diagnostic ignored "-Wunused-parameter" /* The page compiles it without -Wextra. */
#define main readme_main
#include "tests/docs/README.c.inc"

Test(readme, the_deadline_ends_the_request, .init = cr_redirect_stdout, .timeout = 60) {
    cr_assert_eq(readme_main(), 0);
    fflush(stdout);
    cr_assert_stdout_eq_str("The request timed out.\n");
}
