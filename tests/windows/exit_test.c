/* A callback that ends the process has not just ended its thread: the other threads are dead, so no
 * clean-up may run. The exit status is the verdict. */
#include <stdlib.h>
#include <tickpool.h>
#include <windows.h>

static void exit_the_process(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
    exit(EXIT_SUCCESS);
}

static void fail(void *arg, tick_end why) {
    (void)arg;
    (void)why;
    TerminateProcess(GetCurrentProcess(), EXIT_FAILURE);
}

int main(void) {
    const tick_spec spec = {.callback = exit_the_process, .release = fail};
    tick_service *service = NULL;
    if (tick_service_create(NULL, &service) == 0 && tick_schedule(service, &spec, NULL) == 0) {
        Sleep(INFINITE);
    }
    return EXIT_FAILURE;
}
