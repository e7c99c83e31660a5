/* Loads and unloads a plugin that uses tickpool, then provokes what the library left behind: a
 * thread-exit destructor and a signal handler. Their code must still be there. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

enum { ROUNDS = 3 };

/* Returns null on success. The thread exits only after the plugin is closed. */
static void *use_plugin(void *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin) {
        fprintf(stderr, "%s\n", dlerror());
        return path;
    }
    bool (*timer_fires)(void) = (bool (*)(void))dlsym(plugin, "timer_fires");
    return timer_fires && timer_fires() && dlclose(plugin) == 0 ? NULL : path;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread;
        void *failed;
        if (pthread_create(&thread, NULL, use_plugin, argv[1]) != 0 ||
            pthread_join(thread, &failed) != 0 || failed || raise(SIGURG) != 0)
            return 1;
    }
    return 0;
}
