/* Sites: the atomic operations in timer/ and executor/ that are not relaxed. One can be weakened to
 * relaxed at run time.
 *
 * A site is named FUNCTION.OPERATION.OBJECT, as in `inbox_push.store.pushed`, so that edits
 * elsewhere leave its name alone. A second one of that name gets `.2`, and so on. */
#ifndef TESTS_SCHEDULE_MACHINE_SITES_H
#define TESTS_SCHEDULE_MACHINE_SITES_H

#include <stdbool.h>

enum { SITE_ALIGNMENT = 8 };

/* A site in a header has one of these for each file that uses it. */
struct site {
    const char *file, *function, *operation;
    const char *object; /* The text of its address. */
    int line;
    bool is_weakened;
};

/* The ordering that the site has in this process. */
int site_order(const struct site *site, int written);

/* Prints each site's name, file and line. */
void sites_list(void);

/* False if no site has that name. */
bool sites_weaken(const char *name);

/* Whether the weakened site has run since the last call. */
bool sites_take_reached(void);

#endif
