/* For LD_PRELOAD: a name lookup that asks no server, and never returns. */
#include <netdb.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found) {
    (void)name, (void)service, (void)hints, (void)found;
    for (;;) {
        pause();
    }
}
