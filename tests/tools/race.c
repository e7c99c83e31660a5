/* Real races on `contested`, which ThreadSanitizer must report. The argument says between what:
 * two callbacks that are "unrelated", in different "lanes" or "siblings" in a group, or a callback
 * and a caller whose "cancel" returned false. */
#include <string.h>

#include "tests/tools/support.h"

static atomic_int steps;
static volatile long contested;

/* Keeps its worker, so that the next callback gets another. */
static void write_and_stay(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
    contested++;
    count_up(&steps);
    await_count(&steps, 2);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    tick_service *service = create((tick_config){.workers = 2});
    tick_spec spec = {write_and_stay, .lane = strcmp(argv[1], "lanes") == 0};
    if (strcmp(argv[1], "siblings") == 0) {
        REQUIRE(tick_group(service, (tick_timer){0}, NULL, NULL, &spec.parent) == 0);
    }
    const tick_timer first = schedule(service, spec);
    await_count(&steps, 1);
    if (strcmp(argv[1], "cancel") == 0) {
        REQUIRE(!tick_cancel(service, first));
        write_and_stay(NULL, NULL);
    } else {
        spec.lane *= 2;
        schedule(service, spec);
        await_count(&steps, 2);
    }
    return tick_service_destroy(service);
}
