/* Loads static_service.cc's DLL, and ends the process: from main, or given a second argument from a
 * thread that has never called the library. It passes if it exits with 0. */
#include <stdlib.h>
#include <windows.h>

static DWORD WINAPI end_the_process(void *unused) {
    (void)unused;
    ExitProcess(EXIT_SUCCESS);
}

int main(int argc, char **argv) {
    HMODULE dll = argc > 1 ? LoadLibraryA(argv[1]) : NULL;
    if (dll == NULL) {
        return EXIT_FAILURE;
    }
    GetProcAddress(dll, "await_callback")();
    if (argc > 2) {
        WaitForSingleObject(CreateThread(NULL, 0, end_the_process, NULL, 0, NULL), INFINITE);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
