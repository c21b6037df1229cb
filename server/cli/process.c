#include "server/cli/commands.h"

#include "core/base/lapack.h"
#include "core/base/long_call.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { LARGE_ARRAY_BYTES = 3 << 20, STACK_BYTES = 8 << 20 };

/* As it loads, OpenBLAS starts a thread for each CPU that the process may use. Jobs have threads of
 * their own, so these would only cost time and memory, and take the signals meant for the daemon.
 * Setting OPENBLAS_NUM_THREADS in main is too late. So the process is pinned to one CPU from
 * .preinit_array, which runs before any library's initialiser, until command_run_in_process. */
static cpu_set_t allowed_cpus;
static bool is_pinned;

static void pin_to_one_cpu(void) {
    int cpu = sched_getcpu();
    if (cpu < 0 || sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) != 0) return;
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    is_pinned = sched_setaffinity(0, sizeof one, &one) == 0;
}

__attribute__((used,
               section(".preinit_array"))) static void (*const preinit)(void) = pin_to_one_cpu;

/* Stops OpenBLAS's threads where they did start, as under musl, which ignores .preinit_array. */
__attribute__((weak)) int blas_thread_shutdown_(void);

static void make_openblas_single_threaded(void) {
    if (is_pinned) sched_setaffinity(0, sizeof allowed_cpus, &allowed_cpus);
    openblas_set_num_threads(1);
    if (blas_thread_shutdown_) blas_thread_shutdown_();
}

/* The limits on nesting and recursion in a model assume STACK_BYTES. By default a thread gets 128
 * KiB under musl, and `ulimit -s` under glibc. */
static void set_thread_stack_size(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

typedef struct {
    int (*command)(int argc, char **argv);
    int argc;
    char **argv;
    sigset_t signal_mask;
    int status;
} command_call;

static void *call_command(void *context) {
    command_call *c = context;
    pthread_sigmask(SIG_SETMASK, &c->signal_mask, NULL);
    c->status = c->command(c->argc, c->argv);
    return NULL;
}

/* If the main thread's own stack is too small, it only waits, with its signals blocked. */
static void call_on_a_large_stack(command_call *c) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &c->signal_mask);
    struct rlimit stack;
    pthread_t thread;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < STACK_BYTES &&
        pthread_create(&thread, NULL, call_command, c) == 0) {
        pthread_join(thread, NULL);
    } else {
        call_command(c);
    }
}

int command_run_in_process(int (*command)(int argc, char **argv), int argc, char **argv) {
    make_openblas_single_threaded();
    set_thread_stack_size();
#ifdef M_MMAP_THRESHOLD
    /* By default glibc serves arrays of up to 32 MB from its heap, and keeps them once freed. */
    mallopt(M_MMAP_THRESHOLD, LARGE_ARRAY_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * LARGE_ARRAY_BYTES);
    /* Freed "fast bins" are merged later in one scattered pass, which is slow after a JSON tree. */
    mallopt(M_MXFAST, 0);
#endif
    command_call call = {command, argc, argv};
    call_on_a_large_stack(&call);
    if (!long_call_any_abandoned()) return call.status;
    fflush(NULL);
    _Exit(call.status);
}
