/* Plays a script, as src/script.rs does. It compiles as C and as C++, with phasetop, or with Tracy if
 * TRACY_ENABLE is defined. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifdef __cplusplus
#include <mutex>
#include <string_view>
#endif

enum { PHASES = 200, NEW_FUNCTION = 208, WAIT, COUNT, SIZE, LOCK, POOLED_FUNCTION, END, POOL = 1000 };
enum { UNITS = 20000, NAME_BYTES = 40 };

static void play(void);

#if defined(TRACY_ENABLE) && defined(__cplusplus)
#include <tracy/Tracy.hpp>
#define IN_PHASE(name) ZoneScopedN(name); play()
#define IN_WAIT IN_PHASE
static void function(const char *name) { ZoneScopedN("Named"); ZoneText(name, NAME_BYTES); play(); }
static void count(void) { TracyPlot("Spills", (int64_t)3); }
static void size(uint64_t size) { TracyPlot("Size", (int64_t)size); }
static void lock(void) { static TracyLockable(std::mutex, mutex); mutex.lock(); mutex.unlock(); }
static void start(void) { while (!TracyIsConnected) usleep(10000); }

#elif defined(TRACY_ENABLE)
#include <tracy/TracyC.h>
#define IN_PHASE(name) TracyCZoneN(zone, name, 1); play(); TracyCZoneEnd(zone)
#define IN_WAIT IN_PHASE
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static TracyCLockCtx watch;
static void function(const char *name) {
    TracyCZoneN(zone, "Named", 1);
    TracyCZoneText(zone, name, NAME_BYTES);
    play();
    TracyCZoneEnd(zone);
}
static void count(void) { TracyCPlotI("Spills", 3); }
static void size(uint64_t size) { TracyCPlotI("Size", (int64_t)size); }
static void lock(void) {
    ___tracy_before_lock_lockable_ctx(watch);
    pthread_mutex_lock(&mutex);
    ___tracy_after_lock_lockable_ctx(watch);
    ___tracy_before_unlock_lockable_ctx(watch);
    pthread_mutex_unlock(&mutex);
}
static void start(void) { TracyCLockAnnounce(watch); while (!TracyCIsConnected) usleep(10000); }

#else
#include <phasetop.h>
static phasetop_counter spills;
static void count(void) { phasetop_count(spills, 3); }
static void size(uint64_t size) { phasetop_size(size); }
static void start(void) { phasetop_init(NULL); spills = phasetop_counter_named("Spills"); }
#ifdef __cplusplus
#define IN_PHASE(name) PHASETOP_PHASE(name); play()
#define IN_WAIT(name) PHASETOP_WAIT(name); play()
static phasetop::Named<std::mutex> mutex("Symbols");
static void function(const char *name) { PHASETOP_FUNCTION(std::string_view(name, NAME_BYTES)); play(); }
static void lock(void) { mutex.lock(); mutex.unlock(); }
#else
#define IN_SPAN(begin) phasetop_span span = begin; play(); phasetop_end(span)
#define IN_PHASE(name) IN_SPAN(phasetop_begin_phase(name))
#define IN_WAIT(name) IN_SPAN(phasetop_begin_wait(name))
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static phasetop_lock watch = PHASETOP_LOCK("Symbols");
static void function(const char *name) { IN_SPAN(phasetop_begin_function_n(name, NAME_BYTES)); }
static void lock(void) {
    if (pthread_mutex_trylock(&mutex)) abort();
    phasetop_lock_acquired(&watch, false);
    phasetop_lock_released(&watch, false);
    pthread_mutex_unlock(&mutex);
}
#endif
#endif

/* Applies the macro F to 200 distinct names. */
#define TEN(F, p) F(p##a) F(p##b) F(p##c) F(p##d) F(p##e) F(p##f) F(p##g) F(p##h) F(p##i) F(p##j)
#define FIFTY(F, p) TEN(F, p##a) TEN(F, p##b) TEN(F, p##c) TEN(F, p##d) TEN(F, p##e)
#define EACH_PHASE(F) FIFTY(F, Passa) FIFTY(F, Passb) FIFTY(F, Passc) FIFTY(F, Passd)
#define DEFINE(name) static void name(void) { IN_PHASE(#name); }
#define LIST(name) name,
EACH_PHASE(DEFINE)
static void (*const phases[])(void) = {EACH_PHASE(LIST)};
static void wait_for_input(void) { IN_WAIT("Input"); }

static unsigned char script[1 << 22];
static const unsigned char *next_step, *last_step;
static char *names;
static size_t next_name = POOL - 1, turn;

static void play(void) {
    int step;
    while ((step = *next_step++) != END) {
        if (step < PHASES) phases[step]();
        else if (step < NEW_FUNCTION) function(names + (step - PHASES) * NAME_BYTES);
        else if (step == NEW_FUNCTION) function(names + ++next_name * NAME_BYTES);
        else if (step == POOLED_FUNCTION) function(names + ++turn % POOL * NAME_BYTES);
        else if (step == WAIT) wait_for_input();
        else if (step == COUNT) count();
        else if (step == SIZE) size(10 + (uint64_t)(last_step - next_step) % 1000);
        else lock();
    }
}

static double read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void wait_until_quiet(void) {
    double before;
    do {
        before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        usleep(30000);
    } while (read_clock(CLOCK_PROCESS_CPUTIME_ID) - before > 0.05 * 30e6);
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    size_t passes = (size_t)atol(argv[3]), name_count = POOL;
    last_step = script + fread(script, 1, sizeof script, fopen(argv[2], "rb"));
    for (next_step = script; next_step < last_step; next_step++)
        name_count += passes * (*next_step == NEW_FUNCTION);
    names = (char *)malloc(name_count * NAME_BYTES + 1);
    for (size_t at = 0; at < name_count; at++)
        sprintf(names + at * NAME_BYTES, "compiler::backend::lowering::f%010zu", at);
    start();
    wait_until_quiet();
    double thread = read_clock(CLOCK_THREAD_CPUTIME_ID), process = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    for (size_t pass = 0; pass < passes; pass++) next_step = script, play();
    wait_until_quiet();
    thread = read_clock(CLOCK_THREAD_CPUTIME_ID) - thread;
    process = read_clock(CLOCK_PROCESS_CPUTIME_ID) - process;
    printf("%f %f\n", thread / passes / UNITS, process / passes / UNITS);
    fflush(stdout);
    getchar();
    return 0;
}
