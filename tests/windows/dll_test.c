/* The DLL, loaded and freed as a plugin's host would. */
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include "tests/support/support.h"

/* Calls the DLL's function, not the static library's of the same name. */
#define IN_DLL(function) ((__typeof__(&(function)))(void (*)(void))GetProcAddress(dll, #function))

static HMODULE dll;
static atomic_int fired;
static struct latch armed, freed;

static int arm_and_outlive(void *service) {
    const int error = IN_DLL(tick_every)(service, TICK_MS(1), count_firing, &fired, NULL);
    latch_open(&armed);
    latch_wait(&freed);
    return error;
}

static void dll_load(void) {
    dll = LoadLibraryW(L"tools\\windows\\tickpool.dll");
    CHECK(dll);
    CHECK_EQ(IN_DLL(tick_version)(), TICK_VERSION);
}

TEST(dll, stays_for_the_threads_that_outlive_free_library) {
    dll_load();
    tick_service *service = NULL;
    CHECK_OK(IN_DLL(tick_service_create)(NULL, &service));
    struct task host_thread;
    task_start(&host_thread, arm_and_outlive, service);
    latch_wait(&armed);

    CHECK(FreeLibrary(dll));
    CHECK(GetModuleHandleW(L"tickpool.dll") == dll);
    latch_open(&freed);
    CHECK_OK(task_join(&host_thread));
    const int before = fired;
    AWAIT(fired > before + 3);
    CHECK_OK(IN_DLL(tick_service_destroy)(service));
}

static tick_service *_Atomic farewell_service;
static atomic_int farewells;

static int arm_and_cancel(void *service) {
    tick_timer timer;
    CHECK_OK(IN_DLL(tick_after)(service, HOUR, never_fires, NULL, &timer));
    return IN_DLL(tick_cancel)(service, timer);
}

/* Overwrites the small blocks that were freed last, then calls the DLL. */
static void NTAPI say_farewell(void *module, DWORD reason, void *reserved) {
    (void)module;
    (void)reserved;
    if (reason == DLL_THREAD_DETACH && farewell_service != NULL) {
        void *volatile blocks[256];
        for (size_t i = 0; i < COUNT(blocks); i++) {
            blocks[i] = malloc(2 * i + 1);
            CHECK(blocks[i]);
            memset(blocks[i], 0xa5, 2 * i + 1);
        }
        farewells += arm_and_cancel(farewell_service);
        for (size_t i = 0; i < COUNT(blocks); i++) {
            free(blocks[i]);
        }
    }
}

/* Where a program's C++ thread-locals are destroyed: after every DLL has been told. */
__attribute__((section(".CRT$XLY"), used)) static const PIMAGE_TLS_CALLBACK farewell = say_farewell;

TEST(dll, can_be_called_by_the_last_destructor_of_a_thread) {
    dll_load();
    tick_service *service = NULL;
    CHECK_OK(IN_DLL(tick_service_create)(&(tick_config){.driver = TICK_DRIVER_MANUAL}, &service));
    farewell_service = service;
    CHECK_EQ(run_on_threads(4, arm_and_cancel, service), 4);
    farewell_service = NULL;
    CHECK_EQ(farewells, 4);
    CHECK_OK(IN_DLL(tick_service_destroy)(service));
    CHECK(FreeLibrary(dll));
}
