/* The phasetop probe for C99 and C++11. Link with libphasetop_c, static or shared.
 *
 * Every call may be made on any thread, and does nothing before phasetop_init. Names are copied.
 * They are UTF-8: other bytes show as U+FFFD, and a null name shows as "(null)".
 *
 * With PHASETOP_DISABLED defined, every call compiles to nothing and no library is needed. */
#ifndef PHASETOP_H
#define PHASETOP_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef PHASETOP_DISABLED
#define PHASETOP_API_(type, call, nothing) type call;
#elif defined(__GNUC__)
#pragma GCC system_header /* Its parameters are unused. */
#define PHASETOP_API_(type, call, nothing) static inline type call { nothing; }
#else
#define PHASETOP_API_(type, call, nothing) static inline type call { nothing; }
#endif
#define PHASETOP_ZERO_(type) type zero = {0}; return zero
#define PHASETOP_NO_CLAIM_ phasetop_claim zero = {{0}}; return zero

#ifdef __cplusplus
extern "C" {
#endif

/* An open span. End it once, on the thread that began it. A zeroed one is no span.
 * One that another thread ends, as when a fiber moves, stays with its own worker, with a warning. */
typedef struct phasetop_span { uint32_t opaque; } phasetop_span;
/* A handle to copy and to share between threads. */
typedef struct phasetop_counter { uint16_t opaque; } phasetop_counter;

typedef struct phasetop_gauge { uint16_t opaque; } phasetop_gauge;
typedef struct phasetop_resource { uint16_t opaque; } phasetop_resource;
/* A wait for a resource, or a hold of it. Release it once, on any thread. A zeroed one is neither. */
typedef struct phasetop_claim { uint32_t opaque[4]; } phasetop_claim;
/* What the probe keeps beside one mutex or read-write lock. Its name must last as long as it does. */
typedef struct phasetop_lock { const char *name; uint32_t opaque[2]; } phasetop_lock;
#define PHASETOP_LOCK(name) {name, {0, 0}}

/* One place in the source that begins a phase. Only the macros at the end of this file make one. */
typedef struct phasetop_site_ { const char *spelling, *file; uint32_t line, tag; } phasetop_site_;
PHASETOP_API_(phasetop_span, phasetop_begin_at_(phasetop_site_ *site, bool is_wait, const char *name),
              PHASETOP_ZERO_(phasetop_span))

/* Starts the probe, once, early in main. A null label stands for the executable's name. */
PHASETOP_API_(void, phasetop_init(const char *label), return)
/* The same, but only under `phasetop run` or with PHASETOP=on. */
PHASETOP_API_(void, phasetop_init_when_asked(const char *label), return)
/* Starts a run of its own in a child that was forked during its parent's run. Call it first thing
 * after the fork, and phasetop_finish before _exit() or exec. A null label stands for the parent's.
 * Counters' handles stay good. Spans that were open at the fork count in the parent only. */
PHASETOP_API_(void, phasetop_init_in_child(const char *label), return)
/* Flushes and ends the run. exit() and a return from main do that too; _exit() does not. */
PHASETOP_API_(void, phasetop_finish(void), return)
PHASETOP_API_(bool, phasetop_is_enabled(void), return false)
/* Names the calling thread in the viewer. */
PHASETOP_API_(void, phasetop_name_worker(const char *name), return)

/* A phase is a named timer. Phases nest. The _n forms take a name that has no terminator.
 * A phase whose name is a string literal is the fastest span, and its file and line are noted. */
PHASETOP_API_(phasetop_span, phasetop_begin_phase(const char *name), PHASETOP_ZERO_(phasetop_span))
PHASETOP_API_(phasetop_span, phasetop_begin_phase_n(const char *name, size_t length),
              PHASETOP_ZERO_(phasetop_span))
/* A function is the unit of work: the function being compiled, a file, a query. */
PHASETOP_API_(phasetop_span, phasetop_begin_function(const char *name),
              PHASETOP_ZERO_(phasetop_span))
PHASETOP_API_(phasetop_span, phasetop_begin_function_n(const char *name, size_t length),
              PHASETOP_ZERO_(phasetop_span))
PHASETOP_API_(void, phasetop_end(phasetop_span span), return)
/* The size of this run of the innermost function, in any unit, at any time before it ends. */
PHASETOP_API_(void, phasetop_size(uint64_t size), return)
/* So many more functions are to come. The viewer then shows the time left. */
PHASETOP_API_(void, phasetop_expect(uint64_t functions), return)
/* The current function could not start before the function of this name had ended. */
PHASETOP_API_(void, phasetop_needs(const char *function), return)
/* A phase with no span to keep. phasetop_pop ends only what phasetop_push began. */
PHASETOP_API_(void, phasetop_push(const char *name), return)
PHASETOP_API_(void, phasetop_pop(void), return)

/* This takes a lock, so keep the handle. One made before phasetop_init works after it. */
PHASETOP_API_(phasetop_counter, phasetop_counter_named(const char *name),
              PHASETOP_ZERO_(phasetop_counter))
/* Adds to the counter, in this thread's current phase and function. */
PHASETOP_API_(void, phasetop_count(phasetop_counter counter, uint64_t value), return)

/* A phase that is waiting, and not work. phasetop_end ends it. */
PHASETOP_API_(phasetop_span, phasetop_begin_wait(const char *name), PHASETOP_ZERO_(phasetop_span))

/* A level, such as a queue's depth. Making the handle takes a lock, so keep it. */
PHASETOP_API_(phasetop_gauge, phasetop_gauge_named(const char *name), PHASETOP_ZERO_(phasetop_gauge))
PHASETOP_API_(void, phasetop_gauge_set(phasetop_gauge gauge, double level), return)
PHASETOP_API_(void, phasetop_gauge_add(phasetop_gauge gauge, double change), return)

/* A semaphore, a pool or a channel. Call phasetop_waiting before what may block, and then either
 * phasetop_acquired, which gives the hold, or phasetop_release, which ends the wait or the hold. */
PHASETOP_API_(phasetop_resource, phasetop_resource_named(const char *name),
              PHASETOP_ZERO_(phasetop_resource))
PHASETOP_API_(phasetop_claim, phasetop_waiting(phasetop_resource resource), PHASETOP_NO_CLAIM_)
/* The same, for a wait that gives up after some time, and so is part of no deadlock. */
PHASETOP_API_(phasetop_claim, phasetop_waiting_with_timeout(phasetop_resource resource),
              PHASETOP_NO_CLAIM_)
PHASETOP_API_(phasetop_claim, phasetop_acquired(phasetop_claim wait), PHASETOP_NO_CLAIM_)
PHASETOP_API_(void, phasetop_release(phasetop_claim claim), return)

/* The steps of a mutex, or of a read-write lock, whose readers are `shared`:
 *
 *     if (pthread_mutex_trylock(&mutex)) {
 *         phasetop_lock_blocked(&lock, false);
 *         pthread_mutex_lock(&mutex);
 *         phasetop_lock_unblocked(&lock, false);
 *     }
 *     phasetop_lock_acquired(&lock, false);
 *     ...
 *     phasetop_lock_released(&lock, false);
 *     pthread_mutex_unlock(&mutex);
 *
 * After a wait that gave up, call phasetop_lock_unblocked but not phasetop_lock_acquired. */
PHASETOP_API_(void, phasetop_lock_blocked(phasetop_lock *lock, bool shared), return)
/* In place of phasetop_lock_blocked, these say whether the wait gives up after some time, in which
 * case it is part of no deadlock. Otherwise the probe asks the system, which only Linux can answer. */
PHASETOP_API_(void, phasetop_lock_blocked_with_timeout(phasetop_lock *lock, bool shared), return)
PHASETOP_API_(void, phasetop_lock_blocked_without_timeout(phasetop_lock *lock, bool shared), return)
PHASETOP_API_(void, phasetop_lock_unblocked(phasetop_lock *lock, bool shared), return)
PHASETOP_API_(void, phasetop_lock_acquired(phasetop_lock *lock, bool shared), return)
PHASETOP_API_(void, phasetop_lock_released(phasetop_lock *lock, bool shared), return)

/* Whether this thread is in a function that has verbose focus. Elsewhere lines are dropped. */
PHASETOP_API_(bool, phasetop_is_verbose(void), return false)
/* The text may have any number of lines. */
PHASETOP_API_(void, phasetop_verbose(const char *line), return)

/* A verbose message in printf's format. The arguments are evaluated only under verbose focus. */
#define PHASETOP_VERBOSE(...)                                       \
    do {                                                            \
        if (phasetop_is_verbose()) phasetop_format_(__VA_ARGS__);   \
    } while (0)

#ifdef __GNUC__
__attribute__((__format__(__printf__, 1, 2), __unused__))
#endif
static inline void phasetop_format_(const char *format, ...) {
    char brief[1024];
    char *whole;
    int length;
    va_list arguments;
    va_start(arguments, format);
    length = vsnprintf(brief, sizeof brief, format, arguments);
    va_end(arguments);
    if (length < (int)sizeof brief) {
        if (length >= 0) phasetop_verbose(brief);
        return;
    }
    whole = (char *)malloc((size_t)length + 1);
    if (whole) {
        va_start(arguments, format);
        vsnprintf(whole, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    phasetop_verbose(whole ? whole : "(there was no memory to format this message)");
    free(whole);
}

#ifdef __cplusplus
}

namespace phasetop {

/* Ends its span when it goes out of scope, also by an exception. */
class Scope {
public:
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

protected:
    explicit Scope(phasetop_span span) : span_(span) {}
    ~Scope() { phasetop_end(span_); }

private:
    phasetop_span span_;
};

/* Both take a C string, or anything with data() and size(): std::string, llvm::StringRef. */
struct Phase : Scope {
    explicit Phase(const char *name) : Scope(phasetop_begin_phase(name)) {}
    template <class Text, class = decltype(&Text::size)>
    explicit Phase(const Text &name) : Scope(phasetop_begin_phase_n(name.data(), name.size())) {}

    /* For PHASETOP_PHASE. */
    Phase(phasetop_site_ *site, const char *name) : Scope(phasetop_begin_at_(site, false, name)) {}
    template <class Text, class = decltype(&Text::size)>
    Phase(phasetop_site_ *, const Text &name) : Phase(name) {}
};

struct Function : Scope {
    explicit Function(const char *name) : Scope(phasetop_begin_function(name)) {}
    template <class Text, class = decltype(&Text::size)>
    explicit Function(const Text &name)
        : Scope(phasetop_begin_function_n(name.data(), name.size())) {}
};

struct Wait : Scope {
    explicit Wait(const char *name) : Scope(phasetop_begin_wait(name)) {}
    /* For PHASETOP_WAIT. */
    Wait(phasetop_site_ *site, const char *name) : Scope(phasetop_begin_at_(site, true, name)) {}
};

/* A named lock of any type that has try_lock, such as Named<std::mutex> or Named<std::shared_mutex>.
 * It works with std::lock_guard, std::shared_lock and std::condition_variable_any. The forms with a
 * time-out can be called if the type has them, as std::timed_mutex does. */
template <class Lock> class Named {
public:
    constexpr explicit Named(const char *name) : watch_ PHASETOP_LOCK(name), lock_() {}

    void lock() {
        if (try_lock()) return;
        phasetop_lock_blocked_without_timeout(&watch_, false);
        lock_.lock();
        phasetop_lock_unblocked(&watch_, false);
        acquired(false);
    }
    bool try_lock() { return lock_.try_lock() && acquired(false); }
    template <class Duration> bool try_lock_for(const Duration &duration) {
        return try_lock() || wait_with_timeout(false, [&] { return lock_.try_lock_for(duration); });
    }
    template <class Time> bool try_lock_until(const Time &time) {
        return try_lock() || wait_with_timeout(false, [&] { return lock_.try_lock_until(time); });
    }
    void unlock() {
        phasetop_lock_released(&watch_, false);
        lock_.unlock();
    }

    void lock_shared() {
        if (try_lock_shared()) return;
        phasetop_lock_blocked_without_timeout(&watch_, true);
        lock_.lock_shared();
        phasetop_lock_unblocked(&watch_, true);
        acquired(true);
    }
    bool try_lock_shared() { return lock_.try_lock_shared() && acquired(true); }
    template <class Duration> bool try_lock_shared_for(const Duration &duration) {
        return try_lock_shared() ||
               wait_with_timeout(true, [&] { return lock_.try_lock_shared_for(duration); });
    }
    template <class Time> bool try_lock_shared_until(const Time &time) {
        return try_lock_shared() ||
               wait_with_timeout(true, [&] { return lock_.try_lock_shared_until(time); });
    }
    void unlock_shared() {
        phasetop_lock_released(&watch_, true);
        lock_.unlock_shared();
    }

private:
    bool acquired(bool shared) { return phasetop_lock_acquired(&watch_, shared), true; }

    template <class Block> bool wait_with_timeout(bool shared, Block block) {
        phasetop_lock_blocked_with_timeout(&watch_, shared);
        const bool has_lock = block();
        phasetop_lock_unblocked(&watch_, shared);
        return has_lock && acquired(shared);
    }

    phasetop_lock watch_;
    Lock lock_;
};

} // namespace phasetop

#define PHASETOP_PASTE_(a, b) a##b
#define PHASETOP_JOIN_(a, b) PHASETOP_PASTE_(a, b)
/* A phase, a wait or a function, to the end of the enclosing block. */
#define PHASETOP_PHASE(name) \
    ::phasetop::Phase PHASETOP_JOIN_(phasetop_phase_, __LINE__){PHASETOP_SITE_(name), name}
#define PHASETOP_WAIT(name) \
    ::phasetop::Wait PHASETOP_JOIN_(phasetop_wait_, __LINE__){PHASETOP_SITE_(name), name}
#define PHASETOP_FUNCTION(name) ::phasetop::Function PHASETOP_JOIN_(phasetop_function_, __LINE__){name}
#endif

/* Gives each call a static site, from whose spelling of the name the library can tell a literal.
 * Where no static may stand, as in a C99 `inline` function, write (phasetop_begin_phase)(name). */
#define PHASETOP_NEW_SITE_(...) static phasetop_site_ phasetop_here_ = {#__VA_ARGS__, __FILE__, __LINE__, 0}
#ifdef PHASETOP_DISABLED
#define PHASETOP_SITE_(...) nullptr
#elif defined(__cplusplus)
#define PHASETOP_SITE_(...) ([] { PHASETOP_NEW_SITE_(__VA_ARGS__); return &phasetop_here_; }())
#elif defined(__GNUC__)
#define PHASETOP_SITE_(...) (__extension__({ PHASETOP_NEW_SITE_(__VA_ARGS__); &phasetop_here_; }))
#endif
#if defined(PHASETOP_SITE_) && !defined(PHASETOP_DISABLED)
#define phasetop_begin_phase(...) phasetop_begin_at_(PHASETOP_SITE_(__VA_ARGS__), false, __VA_ARGS__)
#define phasetop_begin_wait(...) phasetop_begin_at_(PHASETOP_SITE_(__VA_ARGS__), true, __VA_ARGS__)
#endif

#endif
