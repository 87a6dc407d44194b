/* C programs that treat their process in ways that a probe must survive. The first argument names one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "phasetop.h"

static void sleep_in(const char *phase, int millis) {
    phasetop_push(phase);
    usleep(millis * 1000);
    phasetop_pop();
}

/* Closes every descriptor and opens 40 files, round after round, and exits 1 if a byte is out of place. */
static int daemonize(void) {
    for (int round = 0; round < 6; round++) {
        int files[40];
        char name[16], text[16];
        closefrom(3);
        for (int at = 0; at < 40; at++) {
            snprintf(name, sizeof name, "file%d", at);
            files[at] = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
            if (write(files[at], "result\n", 7) != 7 || lseek(files[at], 0, SEEK_SET) != 0) return 1;
        }
        sleep_in("Serve", 60);
        if (round == 5) phasetop_finish();
        for (int at = 0; at < 40; at++)
            if (read(files[at], text, sizeof text) != 7 || memcmp(text, "result\n", 7)) return 1;
    }
    return 0;
}

static int print(void) {
    sleep_in("Print", 60);
    puts("hello");
    fflush(stdout);
    fputs("warning\n", stderr);
    sleep_in("Print", 60);
    return 0;
}

static void say_goodbye(void) { printf(" and exit handlers ran"); }

static void *outlive_main(void *none) {
    sleep_in("Late", 200);
    printf("the worker ended");
    return none;
}

static void *start_probe(void *none) {
    phasetop_init("host");
    return none;
}

/* The worker's output stays in its buffer until the process exits. */
static int exit_main_thread(void) {
    pthread_t thread;
    atexit(say_goodbye);
    pthread_create(&thread, 0, outlive_main, 0);
    pthread_exit(0);
}

static phasetop_span moved;

static void *end_moved_span(void *none) {
    phasetop_span own = phasetop_begin_phase("Own");
    phasetop_end(moved);
    usleep(200000);
    phasetop_end(own);
    return none;
}

static int move_span(void) {
    pthread_t thread;
    moved = phasetop_begin_phase("Moved");
    pthread_create(&thread, 0, end_moved_span, 0);
    return pthread_join(thread, 0);
}

static pthread_barrier_t is_named;

static void *work_until_named(void *none) {
    phasetop_push("Work");
    pthread_barrier_wait(&is_named);
    pthread_barrier_wait(&is_named);
    phasetop_pop();
    return none;
}

static void *name_self(void *name) {
    if (name) pthread_setname_np(pthread_self(), name);
    sleep_in("Work", 1);
    return 0;
}

/* One thread names itself, one has no name, and one is named after its first span. */
static int name_threads(void) {
    pthread_t thread;
    sleep_in("Work", 1);
    for (int at = 0; at < 2; at++) {
        pthread_create(&thread, 0, name_self, at ? 0 : "early");
        pthread_join(thread, 0);
    }
    pthread_barrier_init(&is_named, 0, 2);
    pthread_create(&thread, 0, work_until_named, 0);
    pthread_barrier_wait(&is_named);
    pthread_setname_np(thread, "late");
    pthread_barrier_wait(&is_named);
    return pthread_join(thread, 0);
}

static volatile sig_atomic_t handled;

static void handle(int signal) {
    (void)signal;
    phasetop_push("Handler");
    phasetop_pop();
    handled++;
}

/* A timer interrupts spans and calls of malloc thousands of times. Prints how many of each ran. */
static int interrupt_spans(void) {
    struct itimerval often = {{0, 100}, {0, 100}}, never = {{0, 0}, {0, 0}};
    long spans = 0;
    signal(SIGALRM, handle);
    setitimer(ITIMER_REAL, &often, 0);
    phasetop_push("Outer");
    for (; handled < 3000; spans++) {
        phasetop_span span = phasetop_begin_phase("Main");
        free(malloc(2000 + spans % 4000));
        phasetop_end(span);
    }
    phasetop_pop();
    setitimer(ITIMER_REAL, &never, 0);
    printf("%ld %d\n", spans, handled);
    return 0;
}

/* Runs itself again, as the program `second`, after finishing the probe or not. */
static int run_next(char *program, int finishes) {
    char *arguments[] = {program, "second", 0};
    sleep_in("First", 300);
    if (finishes) phasetop_finish();
    return execv(program, arguments);
}

/* Takes all the memory that its limit allows, and then gives the probe much to remember. */
static int exhaust_memory(void) {
    struct rlimit limit = {400 << 20, 400 << 20};
    char name[200];
    sleep_in("Before", 200);
    setrlimit(RLIMIT_AS, &limit);
    for (size_t size = 1 << 20; size >= 16; size /= 4)
        while (malloc(size)) {}
    for (int number = 0; number < 100000; number++) {
        snprintf(name, sizeof name, "%0150d", number);
        phasetop_span function = phasetop_begin_function(name);
        phasetop_end(phasetop_begin_phase(name));
        phasetop_end(function);
    }
    return 0;
}

int main(int count, char **arguments) {
    const char *scenario = arguments[count - 1];
    if (!strcmp(scenario, "main-exits-after-starter")) {
        pthread_t thread;
        pthread_create(&thread, 0, start_probe, 0);
        pthread_join(thread, 0);
        return exit_main_thread();
    }
    phasetop_init("host");
    if (!strcmp(scenario, "daemon")) return daemonize();
    if (!strcmp(scenario, "print")) return print();
    if (!strcmp(scenario, "main-exits")) return exit_main_thread();
    if (!strcmp(scenario, "moved-span")) return move_span();
    if (!strcmp(scenario, "names")) return name_threads();
    if (!strcmp(scenario, "signals")) return interrupt_spans();
    if (!strcmp(scenario, "exec")) return run_next(arguments[0], 0);
    if (!strcmp(scenario, "finish-and-exec")) return run_next(arguments[0], 1);
    if (!strcmp(scenario, "no-memory")) return exhaust_memory();
    if (strcmp(scenario, "second")) return 2;
    sleep_in("Second", 1);
    return 0;
}
