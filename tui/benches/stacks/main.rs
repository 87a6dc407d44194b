//! What sampling native stacks costs, and how true it is. It needs Linux, a C++ compiler and `perf`.
//!
//! With no argument it runs `slowdown`, `first-stack`, `report-cost` and `memory`. `perf COMMAND…`
//! compares the hottest symbols of that command with those that `perf record` finds. `heap COMMAND…`
//! compares the code that made its peak of memory, and the cost of finding that, with massif and
//! heaptrack.

mod against_heap_profilers;
mod against_perf;
mod first_stack;
mod memory;
mod report_cost;
mod slowdown;

fn main() {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match arguments.first().map(String::as_str) {
        Some("workload") => slowdown::workload(arguments[1].parse().unwrap()),
        Some("perf") => against_perf::compare(&arguments[1..]),
        Some("heap") => against_heap_profilers::compare(&arguments[1..]),
        chosen => {
            let parts: [(&str, fn()); 4] = [
                ("slowdown", slowdown::measure),
                ("first-stack", first_stack::measure),
                ("report-cost", report_cost::measure),
                ("memory", memory::measure),
            ];
            for (_, measure) in
                parts.iter().filter(|(name, _)| chosen.is_none_or(|chosen| chosen == *name))
            {
                measure();
            }
        }
    }
}
