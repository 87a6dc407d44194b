// A threaded C++ compiler in miniature.
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "phasetop.h"

static const phasetop_counter spills = phasetop_counter_named("Spills");

static void compile(const std::string &name) {
    PHASETOP_FUNCTION(name);
    PHASETOP_PHASE("Codegen");
    try {
        PHASETOP_PHASE("RegAlloc");
        phasetop_count(spills, 2);
        PHASETOP_VERBOSE("%d spills in %s", 2, name.c_str());
        std::this_thread::sleep_for(std::chrono::milliseconds(name == "f3" ? 20 : 1));
        throw std::runtime_error("out of registers");
    } catch (const std::runtime_error &) {
        PHASETOP_PHASE("Recover");
    }
}

int main() {
    phasetop_init("mycc");
    std::vector<std::thread> workers;
    for (int worker = 0; worker < 4; worker++) {
        workers.emplace_back([worker] {
            phasetop_name_worker(("codegen-" + std::to_string(worker)).c_str());
            for (int function = 0; function < 5; function++) compile("f" + std::to_string(function));
        });
    }
    for (std::thread &worker : workers) worker.join();
}
