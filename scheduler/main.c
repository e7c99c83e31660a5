/* The scheduler's command line. */
#include <fcntl.h>
#include <getopt.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "scheduler/instance.h"
#include "scheduler/output.h"
#include "scheduler/store/schema.h"
#include "scheduler/support.h"

enum {
    EXIT_USAGE = 2,
    MIN_LEASE_MS = 100,
    DEFAULT_LEASE_MS = 10 * MS_PER_S,
    MAX_LEASE_MS = 86400 * MS_PER_S,
    MIN_MEMORY_MB = 32,
    DEFAULT_MEMORY_MB = 1500,
    MAX_MEMORY_MB = 10 * 1000 * 1000,
    INIT_ATTEMPTS = 20,
    INIT_PAUSE_MS = 100,
};

static const char usage[] =
    "usage: scheduler init STORE\n"
    "       scheduler run STORE [--lease SECONDS] [--memory MB] [--until-empty]\n"
    "\n"
    "init creates the table task(id, due_ms, payload). run writes each task as a line of JSON\n"
    "when it is due, then deletes it. STORE is an SQLite file or a postgresql:// URL.\n"
    "\n"
    "  --lease SECONDS  how long others wait before they take over from this instance (10)\n"
    "  --memory MB      the cap on its memory, at which it loads less far ahead (1500)\n"
    "  --until-empty    exit once the table has no task left\n";

/* Never repeats an argument, which may be a URL with a password. */
static _Noreturn void refuse(const char *problem) {
    warnx("%s", problem);
    fputs(usage, stderr);
    exit(EXIT_USAGE);
}

static int64_t parse_lease_ms(const char *seconds) {
    char *end;
    const double ms = strtod(seconds, &end) * MS_PER_S;
    if (*end || !(ms >= MIN_LEASE_MS && ms <= MAX_LEASE_MS))
        refuse("--lease takes a number of seconds from 0.1 to 86400");
    return (int64_t)ms;
}

static int64_t parse_memory_mb(const char *megabytes) {
    enum { DECIMAL = 10 };
    char *end;
    const int64_t mb = strtoll(megabytes, &end, DECIMAL);
    if (*end || mb < MIN_MEMORY_MB || mb > MAX_MEMORY_MB)
        refuse("--memory takes a whole number of megabytes from 32 to 10000000");
    return mb;
}

/* Returns whether there was any option. Leaves the other arguments from argv[optind] on. */
static bool parse_options(int argc, char **argv, struct options *options) {
    static const struct option known[] = {{"lease", required_argument, NULL, 'l'},
                                          {"memory", required_argument, NULL, 'm'},
                                          {"until-empty", no_argument, NULL, 'u'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (bool any = false;; any = true) {
        switch (getopt_long(argc, argv, ":h", known, NULL)) {
        case -1:
            return any;
        case 'l':
            options->lease_ms = parse_lease_ms(optarg);
            break;
        case 'm':
            options->memory_mb = parse_memory_mb(optarg);
            break;
        case 'u':
            options->until_empty = true;
            break;
        case 'h':
            if (fputs(usage, stdout) == EOF || fflush(stdout) == EOF)
                err(EXIT_FAILURE, "cannot write to standard output");
            exit(EXIT_SUCCESS);
        case ':':
            refuse(optopt == 'l' ? "--lease needs a value" : "--memory needs a value");
        default:
            refuse("unknown option");
        }
    }
}

static int init(struct store *store) {
    for (int attempt = 0; attempt < INIT_ATTEMPTS; attempt++) {
        const enum outcome outcome = schema_prepare(store, true);
        if (outcome != STORE_RETRY)
            return outcome == STORE_OK ? EXIT_SUCCESS : EXIT_FAILURE;
        sleep_ms(INIT_PAUSE_MS);
    }
    warnx("gave up after %d attempts", INIT_ATTEMPTS);
    return EXIT_FAILURE;
}

static void prepare_process(void) {
    signal(SIGXFSZ, SIG_IGN);
    setvbuf(stderr, NULL, _IOLBF, 0); /* So that no firing lands inside a message. */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        errx(EXIT_FAILURE, "the C.UTF-8 locale is missing");
    /* For the cap to hold, what one thread frees must serve another, and a large task's memory must
     * go back to the system. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, LARGE_TASK);
}

int main(int argc, char **argv) {
    struct options options = {.lease_ms = DEFAULT_LEASE_MS, .memory_mb = DEFAULT_MEMORY_MB};
    const bool has_options = parse_options(argc, argv, &options);
    const char *command = optind < argc ? argv[optind] : "";
    const bool is_init = strcmp(command, "init") == 0;
    if (!is_init && strcmp(command, "run") != 0)
        refuse("the command must be init or run");
    if (argc - optind != 2 || !*argv[optind + 1])
        refuse("give exactly one STORE");
    if (is_init && has_options)
        refuse("init takes no options");

    prepare_process();
    if (!is_init && !output_open())
        return EXIT_FAILURE;
    /* Messages must not end up in a database connection that took a closed descriptor's number. */
    while (fcntl(STDERR_FILENO, F_GETFD) < 0)
        if (open("/dev/null", O_RDWR) < 0)
            return EXIT_FAILURE;

    struct store *store = store_open(argv[optind + 1], is_init);
    if (!store)
        return EXIT_FAILURE;
    const int status = is_init ? init(store) : instance_run(store, options);
    store_close(store);
    return status;
}
