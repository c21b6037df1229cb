/* A new thread inherits its parent's name but not its variables, so the name is what ties a job's
 * whole team to its worker. */
#include "server/queue/crash.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NAME_PREFIX "worker-"

enum { SIGNAL_STACK_BYTES = 1 << 16 };

static char note_path[PATH_MAX];
static char job_of_worker[WORKERS_MAX + 1][JOB_ID_SIZE];
static struct sigaction earlier_actions[NSIG];

static const char *job_of_this_thread(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0) return "";
    unsigned index = 0;
    for (const char *digit = name + strlen(NAME_PREFIX); *digit; digit++) {
        index = 10 * index + (unsigned)(*digit - '0');
    }
    return index <= WORKERS_MAX ? job_of_worker[index] : "";
}

static void leave_note(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    const char *id = job_of_this_thread();
    int note = *id ? open(note_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (note >= 0 && write(note, id, JOB_ID_LENGTH) != JOB_ID_LENGTH) unlink(note_path);
    sigaction(signal_number, &earlier_actions[signal_number], NULL);
    /* A faulting instruction runs again by itself, and so keeps its place in a core dump. */
    if (info->si_code <= 0) raise(signal_number);
}

const char *crash_notes_begin(const char *path) {
    snprintf(note_path, sizeof note_path, "%s", path);
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction action = {.sa_sigaction = leave_note, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        sigaction(fatal[i], &action, &earlier_actions[fatal[i]]);
    }
    static char id[JOB_ID_SIZE];
    int note = open(note_path, O_RDONLY | O_CLOEXEC);
    if (note < 0) return NULL;
    bool whole = read(note, id, JOB_ID_LENGTH) == JOB_ID_LENGTH;
    close(note);
    return whole ? id : NULL;
}

void crash_note_remove(void) {
    unlink(note_path);
}

void crash_watch_worker(int index, void (*work)(void *context), void *context) {
    char name[24];
    snprintf(name, sizeof name, NAME_PREFIX "%d", index);
    prctl(PR_SET_NAME, name);
    /* After a stack overflow the handler needs a stack of its own. */
    stack_t own = {.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES}, earlier;
    bool switched = own.ss_sp && sigaltstack(&own, &earlier) == 0;
    work(context);
    if (switched) sigaltstack(&earlier, NULL);
    free(own.ss_sp);
}

void crash_blame(int index, const char *id) {
    snprintf(job_of_worker[index], JOB_ID_SIZE, "%s", id);
}
