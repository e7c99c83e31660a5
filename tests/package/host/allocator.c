/* Says whether a service's memory comes from the process's allocator, and which that is. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <tickpool.h>

typedef int (*mallctl_function)(const char *name, void *old, size_t *size, void *, size_t);

/* By jemalloc, if the process has it, and otherwise by glibc. */
static uint64_t bytes_allocated(mallctl_function mallctl) {
    const struct mallinfo2 usage = mallinfo2();
    uint64_t bytes = usage.uordblks + usage.hblkhd;
    if (mallctl)
        mallctl("thread.allocated", &bytes, &(size_t){sizeof bytes}, NULL, 0);
    return bytes;
}

int main(void) {
    const mallctl_function mallctl = (mallctl_function)dlsym(RTLD_DEFAULT, "mallctl");
    const uint64_t before = bytes_allocated(mallctl);
    tick_service *service;
    tick_stats stats;
    if (tick_service_create(&(tick_config){.driver = TICK_DRIVER_MANUAL}, &service) != 0 ||
        tick_get_stats(service, &stats) != 0)
        return 1;
    const bool is_shared = bytes_allocated(mallctl) - before >= stats.memory_bytes;
    puts(!is_shared ? "private" : mallctl ? "jemalloc" : "glibc");
    return tick_service_destroy(service);
}
