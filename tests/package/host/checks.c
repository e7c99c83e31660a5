/* See checks.h. */
#include "checks.h"

#include <dlfcn.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdio.h>
#include <tickpool.h>

enum { BLOCK_SIZE = 1 << 16 };

static bool expect(bool condition, const char *failure) {
    if (!condition)
        fprintf(stderr, "%s\n", failure);
    return condition;
}

static void post(void *semaphore, const tick_event *event) {
    (void)event;
    sem_post(semaphore);
}

bool timer_fires(void) {
    tick_service *service;
    sem_t fired;
    sem_init(&fired, 0, 0);
    return expect(tick_version() == TICK_VERSION, "the library does not match the header") &&
           expect(tick_service_create(NULL, &service) == 0, "no service") &&
           expect(tick_after(service, TICK_MS(1), post, &fired, NULL) == 0, "no timer") &&
           expect(sem_wait(&fired) == 0, "the wait was interrupted") &&
           expect(tick_service_destroy(service) == 0, "the service was not destroyed");
}

static size_t bytes_held_from_glibc(void) {
    const struct mallinfo2 usage = mallinfo2();
    return usage.uordblks + usage.hblkhd;
}

static bool allocates_from_glibc(void *(*allocate)(size_t)) {
    static void *volatile block;
    const size_t before = bytes_held_from_glibc();
    block = allocate(BLOCK_SIZE);
    return block != NULL && bytes_held_from_glibc() >= before + BLOCK_SIZE;
}

bool allocators_are_the_hosts(void) {
    /* Looked up by name, because C++ libraries use it even in a C host. */
    void *(*operator_new)(size_t) = (void *(*)(size_t))dlsym(RTLD_DEFAULT, "_Znwm");
    return expect(allocates_from_glibc(malloc), "malloc was replaced") &&
           expect(!operator_new || allocates_from_glibc(operator_new), "operator new was replaced");
}
