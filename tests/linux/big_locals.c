/* config.stack_size in a program with much thread-local data, which glibc keeps on the stack. */
#include <stdalign.h>

#include "tests/support/support.h"

static _Thread_local alignas(16 * KB) volatile char locals[MB];

static void use_the_stack(struct probe *probe) {
    const size_t size = *(const size_t *)probe->script.context;
    volatile char *const stack = __builtin_alloca(size);
    for (size_t left = size; left > 0; left -= KB) { /* Downwards, so as to meet the guard page. */
        stack[left - 1] = locals[left % sizeof locals] = 1;
    }
}

/* Sizes rise, since glibc hands out a cached stack that is larger than asked for. */
TEST(stack, a_callback_has_as_much_as_was_asked_for) {
    size_t sizes[] = {64 * KB, 128 * KB, MB, 3 * MB};
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        tick_service *service =
            SERVICE(.workers = i % 2 ? 1 : TICK_NO_WORKERS, .stack_size = sizes[i / 2]);
        const struct probe *probe =
            START(service, .arg = SCRIPT(.on_fire = use_the_stack, .context = &sizes[i / 2]));
        AWAIT(probe->released);
        service_close(service);
    }
}

TEST(stack, a_size_that_cannot_be_had_is_refused) {
    tick_service *service = NULL;
    CHECK(tick_service_create(&(tick_config){.stack_size = SIZE_MAX}, &service) < 0);
    CHECK(tick_service_create(&(tick_config){.stack_size = SIZE_MAX / 2}, &service) < 0);
}
