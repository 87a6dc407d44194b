// Two threads that deadlock on named mutexes, after a wait, a gauge and a resource were used.
// It prints "ready", and exits when it reads a line.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "phasetop.h"

typedef phasetop::Named<std::mutex> Lock;

static Lock types("Types"), symbols("Symbols");
static std::atomic<int> holding(0);

static void take(const char *name, Lock *first, Lock *second) {
    PHASETOP_FUNCTION(name);
    std::lock_guard<Lock> outer(*first);
    for (++holding; holding < 2;) std::this_thread::yield();
    std::lock_guard<Lock> inner(*second);
}

int main() {
    phasetop_init("locks");
    phasetop_gauge depth = phasetop_gauge_named("Depth");
    phasetop_gauge_set(depth, 7);
    phasetop_gauge_add(depth, -4.5);
    phasetop_release(phasetop_acquired(phasetop_waiting(phasetop_resource_named("Pool"))));
    std::thread(take, "check", &types, &symbols).detach();
    std::thread(take, "resolve", &symbols, &types).detach();
    PHASETOP_WAIT("Input");
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
    std::_Exit(0);
}
