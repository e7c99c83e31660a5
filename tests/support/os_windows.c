/* The tests' operating system calls, on Windows. */
#include "tests/support/os.h"

#include <stdlib.h>
#include <windows.h>

#include "tests/support/check.h"

struct os_thread {
    void (*run)(void *arg);
    void *arg;
    HANDLE handle;
};

const bool os_has_descriptors = false;
const bool os_has_boot_time = true;

tick_ns os_now(void) {
    LARGE_INTEGER count;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return TICK_S(count.QuadPart / rate.QuadPart) +
           TICK_S(count.QuadPart % rate.QuadPart) / rate.QuadPart;
}

void os_sleep(tick_ns duration) {
    Sleep((DWORD)((duration + TICK_MS(1) - 1) / TICK_MS(1)));
}

static DWORD WINAPI thread_main(void *arg) {
    const struct os_thread *thread = arg;
    thread->run(thread->arg);
    return 0;
}

struct os_thread *os_thread_start(void (*run)(void *arg), void *arg) {
    struct os_thread *thread = calloc(1, sizeof *thread);
    CHECK(thread);
    thread->run = run;
    thread->arg = arg;
    thread->handle = CreateThread(NULL, 0, thread_main, thread, 0, NULL);
    CHECK(thread->handle);
    return thread;
}

void os_thread_join(struct os_thread *thread) {
    CHECK_EQ(WaitForSingleObject(thread->handle, INFINITE), WAIT_OBJECT_0);
    CloseHandle(thread->handle);
    free(thread);
}

void os_thread_exit(void) {
    ExitThread(0);
}

bool os_await_readable(int descriptor, int timeout_ms) {
    (void)descriptor;
    (void)timeout_ms;
    test_fail("Windows has no pollable descriptors", __FILE__, __LINE__);
}
