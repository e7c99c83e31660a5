/* Starts and ends the worker. */
#include "scheduler/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scheduler/support.h"

/* The worker gets none of the signal settings of ours. Returns 0 or an errno. */
static int spawn(pid_t *pid, char *const *command, int input, int output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t settings;
    posix_spawnattr_init(&settings);
    posix_spawnattr_setsigmask(&settings, &none);
    posix_spawnattr_setsigdefault(&settings, &all);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            POSIX_SPAWN_SETPGROUP);
    const int error = posix_spawnp(pid, command[0], &files, &settings, command, environ);
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

bool child_start(struct child *child, char *const *command) {
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0)
        err(EXIT_FAILURE, "cannot create the worker's pipes");
    *child = (struct child){.input = input[1], .output = output[0]};
    fcntl(child->input, F_SETFL, O_NONBLOCK);
    fcntl(child->output, F_SETFL, O_NONBLOCK);
    const int error = spawn(&child->pid, command, input[0], output[1]);
    close(input[0]);
    close(output[1]);
    if (!error)
        return true;
    warnx("cannot start the worker %s: %s", command[0], strerror(error));
    child->pid = 0;
    child_close(&child->input);
    child_close(&child->output);
    return false;
}

bool child_reap(struct child *child, char cause[MAX_CAUSE]) {
    int status;
    if (!child->pid || waitpid(child->pid, &status, WNOHANG) != child->pid)
        return false;
    child->pid = 0;
    if (WIFEXITED(status))
        snprintf(cause, MAX_CAUSE, "the worker exited with status %d", WEXITSTATUS(status));
    else
        snprintf(cause, MAX_CAUSE, "the worker was killed by signal %d", WTERMSIG(status));
    return true;
}

void child_signal(const struct child *child, int signal_number) {
    if (child->pid && kill(-child->pid, signal_number) != 0)
        kill(child->pid, signal_number); /* It has left its group. */
}

void child_close(int *pipe) {
    if (*pipe >= 0)
        close(*pipe);
    *pipe = -1;
}
