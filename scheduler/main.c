/* The scheduler's command line. */
#include <fcntl.h>
#include <getopt.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "scheduler/instance.h"
#include "scheduler/status.h"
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
    DEFAULT_ATTEMPTS = 10,
    MAX_ATTEMPTS = 1000 * 1000,
    MAX_TIMEOUT_MS = 7 * 86400 * MS_PER_S,
    INIT_ATTEMPTS = 20,
    INIT_PAUSE_MS = 100,
};

static const char usage[] =
    "usage: scheduler init STORE\n"
    "       scheduler run STORE [OPTIONS] [-- COMMAND [ARGS]]\n"
    "       scheduler status STORE [--json]\n"
    "\n"
    "init creates the table task(id, due_ms, payload). run writes each task as a line of JSON\n"
    "when it is due: to a worker, COMMAND, and deletes it once that has answered, or else to\n"
    "standard output. STORE is an SQLite file or a postgresql:// URL.\n"
    "\n"
    "  --attempts N       how often a task may fail before it moves to task_failed (10)\n"
    "  --timeout SECONDS  how long the worker has to answer a line that it has read (no limit)\n"
    "  --lease SECONDS    how long others wait before they take over from this instance (10)\n"
    "  --memory MB        the cap on its memory, at which it loads less far ahead (1500)\n"
    "  --until-empty      exit once the table has no task left\n";

struct arguments {
    enum { INIT, RUN, STATUS } command;
    const char *store;
    struct options options;
    bool has_run_option, has_worker_option, as_json;
};

/* Never repeats an argument, which may be a URL with a password. */
static _Noreturn void refuse(const char *problem) {
    warnx("%s", problem);
    fputs(usage, stderr);
    exit(EXIT_USAGE);
}

static int64_t parse_seconds(int64_t min_ms, int64_t max_ms, const char *problem) {
    char *end;
    const double ms = strtod(optarg, &end) * MS_PER_S;
    if (*end || !(ms >= (double)min_ms && ms <= (double)max_ms))
        refuse(problem);
    return (int64_t)ms;
}

static int64_t parse_count(int64_t min, int64_t max, const char *problem) {
    char *end;
    const int64_t count = strtoll(optarg, &end, DECIMAL);
    if (*end || count < min || count > max)
        refuse(problem);
    return count;
}

/* Leaves the other arguments from argv[optind] on. */
static void parse_options(int argc, char **argv, struct arguments *arguments) {
    static const struct option known[] = {
        {"attempts", required_argument, NULL, 'a'}, {"timeout", required_argument, NULL, 't'},
        {"lease", required_argument, NULL, 'l'},    {"memory", required_argument, NULL, 'm'},
        {"until-empty", no_argument, NULL, 'u'},    {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},           {0}};
    struct options *options = &arguments->options;
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        arguments->has_run_option |= option != 'j';
        arguments->has_worker_option |= option == 'a' || option == 't';
        switch (option) {
        case 'a':
            options->attempts =
                parse_count(1, MAX_ATTEMPTS, "--attempts takes a whole number from 1 to 1000000");
            break;
        case 't':
            options->timeout_ms = parse_seconds(
                1, MAX_TIMEOUT_MS, "--timeout takes a number of seconds from 0.001 to 604800");
            break;
        case 'l':
            options->lease_ms = parse_seconds(
                MIN_LEASE_MS, MAX_LEASE_MS, "--lease takes a number of seconds from 0.1 to 86400");
            break;
        case 'm':
            options->memory_mb =
                parse_count(MIN_MEMORY_MB, MAX_MEMORY_MB,
                            "--memory takes a whole number of megabytes from 32 to 10000000");
            break;
        case 'u':
            options->until_empty = true;
            break;
        case 'j':
            arguments->as_json = true;
            break;
        case 'h':
            if (fputs(usage, stdout) == EOF || fflush(stdout) == EOF)
                err(EXIT_FAILURE, "cannot write to standard output");
            exit(EXIT_SUCCESS);
        case ':':
            refuse("the last option needs a value");
        default:
            refuse("unknown option; a worker's own options go after --");
        }
    }
}

static struct arguments parse_arguments(int argc, char **argv) {
    int dashes = 1;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    struct arguments arguments = {.options = {.lease_ms = DEFAULT_LEASE_MS,
                                              .memory_mb = DEFAULT_MEMORY_MB,
                                              .attempts = DEFAULT_ATTEMPTS}};
    parse_options(argc, argv, &arguments);
    const char *command = optind < argc ? argv[optind] : "";
    if (strcmp(command, "run") == 0)
        arguments.command = RUN;
    else if (strcmp(command, "status") == 0)
        arguments.command = STATUS;
    else if (strcmp(command, "init") != 0)
        refuse("the command must be init, run or status");

    /* getopt has moved the dashes in front of the words. They may also guard an odd STORE. */
    const int words = argc - optind;
    const bool has_worker = arguments.command == RUN && dashes < argc && dashes == optind + 1;
    if (words < 2 || !*argv[optind + 1])
        refuse("give a STORE");
    if (words > 2 && !has_worker)
        refuse("give only one STORE; a worker's command goes after run STORE --");
    if (has_worker && words == 2)
        refuse("give a COMMAND after --");
    if (arguments.has_run_option && arguments.command != RUN)
        refuse("only run takes these options");
    if (arguments.as_json && arguments.command != STATUS)
        refuse("only status takes --json");
    if (arguments.has_worker_option && !has_worker)
        refuse("--attempts and --timeout need a worker: -- COMMAND");
    arguments.store = argv[optind + 1];
    arguments.options.command = has_worker ? &argv[optind + 2] : NULL;
    return arguments;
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
    static struct arguments arguments;
    arguments = parse_arguments(argc, argv);
    prepare_process();
    if (arguments.command != INIT && !arguments.options.command &&
        fcntl(STDOUT_FILENO, F_GETFD) < 0)
        err(EXIT_FAILURE, "cannot write to standard output");
    /* Messages must not end up in a database connection that took a closed descriptor's number. */
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        if (fcntl(standard, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return EXIT_FAILURE;

    struct store *store = store_open(arguments.store, arguments.command == INIT);
    if (!store)
        return EXIT_FAILURE;
    const int status = arguments.command == INIT  ? init(store)
                       : arguments.command == RUN ? instance_run(store, &arguments.options)
                                                  : status_print(store, arguments.as_json);
    store_close(store);
    return status;
}
