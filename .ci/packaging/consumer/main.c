/* Three runs of one phase, in C or C++. They take as many milliseconds of CPU as the argument says. */
#include <phasetop.h>
#include <time.h>

#if !__has_include(<phasetop_llvm.h>) || !__has_include(<phasetop_mlir.h>) || \
    !__has_include(<phasetop_symbols.h>)
#error "The adapters' headers are missing."
#endif

__attribute__((noinline)) void spin(long milliseconds) {
    const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        for (volatile int turn = 0; turn < 100000;) turn = turn + 1;
}

int main(int count, char **arguments) {
    phasetop_init("consumer");
    for (int run = 0; run < 3; run++) {
        phasetop_span phase = phasetop_begin_phase("Consume");
        spin(count > 1 ? atol(arguments[1]) : 0);
        phasetop_end(phase);
    }
    return 0;
}
