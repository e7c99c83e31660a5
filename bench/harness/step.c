/* The command line and the output of a benchmark program. */
#include "bench/harness/step.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench/harness/basics.h"
#include "bench/harness/crew.h"

enum { ARG_VARIANT = 1, ARG_TIMERS, ARG_PHASE_MS, ARG_STEPS };
enum { TIMERS_MIN = 10000, TIMERS_MAX = 100000000, PHASE_MS_MIN = 10, PHASE_MS_MAX = 20000 };
enum { DECIMAL = 10, STATM_BYTES = 128 };

void record_list(const struct run *run, const char *field, const int64_t *values, size_t count) {
    printf("%s.%s", run->name, field);
    for (size_t i = 0; i < count; i++) {
        printf(" %" PRId64, values[i]);
    }
    putchar('\n');
    fflush(stdout);
}

int64_t resident_bytes(void) {
    char text[STATM_BYTES] = "";
    const int statm = open("/proc/self/statm", O_RDONLY);
    must(statm >= 0 && read(statm, text, sizeof text - 1) > 0, "reading /proc/self/statm");
    close(statm);
    char *field = text + strcspn(text, " ");
    const int64_t resident = strtoll(field, &field, DECIMAL);
    const int64_t from_files = strtoll(field, &field, DECIMAL);
    return (resident - from_files) * sysconf(_SC_PAGESIZE);
}

static long parse_number(const char *what, const char *text, long low, long high) {
    char *end;
    const long number = strtol(text, &end, DECIMAL);
    if (*end || number < low || number > high) {
        errx(EXIT_FAILURE, "%s must be from %ld to %ld, not '%s'", what, low, high, text);
    }
    return number;
}

static void perform(struct run *run, const char *name) {
    const size_t length = strcspn(name, "/");
    run->name = name;
    run->threads = name[length] ? (int)parse_number("THREADS", name + length + 1, 1, CREW_MAX) : 1;
    for (const struct step *step = steps; step->name; step++) {
        if (strlen(step->name) == length && strncmp(step->name, name, length) == 0) {
            step->perform(run);
            return;
        }
    }
    errx(EXIT_FAILURE, "no step '%s'", name);
}

/* Spares every subject the default 50 us of timer slack, and the low soft limit on descriptors. */
static void lift_limits(void) {
    struct rlimit files;
    must(prctl(PR_SET_TIMERSLACK, 1) == 0, "prctl");
    must(getrlimit(RLIMIT_NOFILE, &files) == 0, "getrlimit");
    files.rlim_cur = files.rlim_max;
    must(setrlimit(RLIMIT_NOFILE, &files) == 0, "setrlimit");
}

int main(int argc, char **argv) {
    if (argc <= ARG_STEPS) {
        fprintf(stderr, "usage: %s VARIANT TIMERS PHASE_MS STEP[/THREADS]...\nsteps:", argv[0]);
        for (const struct step *step = steps; step->name; step++) {
            fprintf(stderr, " %s", step->name);
        }
        fputc('\n', stderr);
        return EXIT_FAILURE;
    }
    lift_limits();
    struct run run = {
        .timers = (size_t)parse_number("TIMERS", argv[ARG_TIMERS], TIMERS_MIN, TIMERS_MAX),
        .phase = parse_number("PHASE_MS", argv[ARG_PHASE_MS], PHASE_MS_MIN, PHASE_MS_MAX) * MS,
        .resident_at_start = resident_bytes(),
    };
    steps_prepare(argv[ARG_VARIANT]);
    for (int i = ARG_STEPS; i < argc; i++) {
        perform(&run, argv[i]);
    }
    _exit(EXIT_SUCCESS); /* Tearing millions of timers down would only take time. */
}
