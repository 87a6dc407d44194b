// Shows LLVM's passes in phasetop, each in the function that it runs on. For LLVM 19 to 22.
//
//     llvm::PassInstrumentationCallbacks callbacks;
//     phasetop::instrument(callbacks);
//     llvm::PassBuilder builder(machine, tuning, std::nullopt, &callbacks);
//
// Call phasetop_init first, and link with libphasetop_c. While the probe is off, nothing is
// watched.
#ifndef PHASETOP_LLVM_H
#define PHASETOP_LLVM_H

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "llvm/ADT/Any.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Support/PrettyStackTrace.h"

#include "phasetop.h"
#include "phasetop_symbols.h"

namespace phasetop {
namespace detail {

/// What the plugin for clang and rustc adds to the adapter.
struct Hooks {
    /// Called inside a function when this thread first meets it.
    void (*meet_function)(const std::string &name) = nullptr;
    /// Called when a back end starts. The result is dropped when that ends.
    std::shared_ptr<void> (*begin_back_end)() = nullptr;
};
inline Hooks hooks;

/// This walks the function, so it is called only beside a pass that does so too.
inline uint64_t count_instructions(const llvm::Function &function) {
    uint64_t count = 0;
    for (const llvm::BasicBlock &block : function) count += block.size();
    return count;
}

inline phasetop_span begin_function(const llvm::Function &function, uint64_t size) {
    // Demangling takes as long as a small pass, and a function is begun about ten times.
    constexpr unsigned most_names = 1 << 15;
    static thread_local llvm::StringMap<std::string> names;
    if (names.size() >= most_names) names.clear();
    const auto [entry, is_new] = names.try_emplace(function.getName());
    std::string &name = entry->second;
    if (is_new) name = function.hasName() ? function_name(function.getName()) : "(unnamed)";
    const phasetop_span span = phasetop_begin_function_n(name.data(), name.size());
    phasetop_size(size);
    if (is_new && hooks.meet_function) hooks.meet_function(name);
    return span;
}

/// Tells an object's exact class without RTTI, which LLVM is often built without.
inline const void *virtual_table(const void *object) {
    const void *table;
    std::memcpy(&table, object, sizeof table);
    return table;
}

// The back end runs in LLVM's legacy pass manager, which has no callbacks. But every machine pass
// starts by asking the context's diagnostic handler whether the remark `size-info` is on, and every
// optional pass by asking its OptPassGate. The entry that the manager keeps for crash reports then
// names the pass and the function. A pass is taken to last until the next one asks.

/// The pass that the legacy pass manager is running on this thread.
struct LegacyPassRun {
    llvm::Pass *pass = nullptr;
    /// A function, or the header of a loop.
    llvm::Value *unit = nullptr;

    /// It has no unit unless a function's or a loop's pass is running.
    static LegacyPassRun current() {
        // The entry's fields are private. They are these two, and then a module.
        using Entry = llvm::PassManagerPrettyStackEntry;
        constexpr size_t start = sizeof(llvm::PrettyStackTraceEntry);
        static_assert(sizeof(Entry) == start + sizeof(LegacyPassRun) + sizeof(llvm::Module *));
        static const void *const entry_table = [] {
            const Entry sample(nullptr);
            return virtual_table(&sample);
        }();
        LegacyPassRun run;
        const void *top = llvm::SavePrettyStackState();
        if (top && virtual_table(top) == entry_table)
            std::memcpy(&run, static_cast<const char *>(top) + start, sizeof run);
        return run;
    }
};

/// What is open in the back end on this thread.
struct BackEndSpans {
    LegacyPassRun run;
    const llvm::Function *function = nullptr;
    phasetop_span phase_span = {}, function_span = {};

    void end() {
        phasetop_end(phase_span);
        phasetop_end(function_span);
        *this = {};
    }
};
inline thread_local BackEndSpans back_end;

/// Runs after the last pass of each function, and changes nothing. Without it, the writing of the
/// object file would count towards the last function.
struct EndOfFunction final : llvm::FunctionPass {
    static inline char ID;
    std::shared_ptr<void> stage = hooks.begin_back_end ? hooks.begin_back_end() : nullptr;

    EndOfFunction() : FunctionPass(ID) {}
    llvm::StringRef getPassName() const override { return "phasetop: end of function"; }
    void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }
    bool runOnFunction(llvm::Function &) override {
        back_end.end();
        return false;
    }

    /// Appends one to the manager of `pass`, unless it has one. False if it runs no whole
    /// functions.
    static bool follow(llvm::Pass &pass) {
        llvm::PMDataManager &any = pass.getResolver()->getPMDataManager();
        if (any.getPassManagerType() != llvm::PMT_FunctionPassManager) return false;
        auto &manager = static_cast<llvm::FPPassManager &>(any);
        if (manager.getContainedPass(manager.getNumContainedPasses() - 1)->getPassID() != &ID)
            manager.add(new EndOfFunction, /*ProcessAnalysis=*/false);
        return true;
    }
};

inline void watch_back_end(llvm::LLVMContext &context);

inline void note_back_end_pass() {
    const LegacyPassRun run = LegacyPassRun::current();
    BackEndSpans &open = back_end;
    if (!run.unit || (run.pass == open.run.pass && run.unit == open.run.unit)) return;
    const auto *header = llvm::dyn_cast<llvm::BasicBlock>(run.unit);
    const auto *function = header ? header->getParent() : llvm::cast<llvm::Function>(run.unit);
    if (function == open.function) {
        phasetop_end(std::exchange(open.phase_span, {}));
    } else {
        open.end();
        if (!EndOfFunction::follow(*run.pass)) return;
        // rustc gives the context a new handler after the optimiser. The gate stays.
        watch_back_end(function->getContext());
        open.function = function;
        open.function_span = begin_function(*function, count_instructions(*function));
    }
    open.run = run;
    if (run.pass->getAsPMDataManager()) return;
    open.phase_span = begin_phase(run.pass->getPassName());
}

struct ListeningGate final : llvm::OptPassGate {
    bool isEnabled() const override {
        note_back_end_pass();
        return false;
    }
};

/// Leaves every answer to the handler that it wraps.
struct ListeningHandler final : llvm::DiagnosticHandler {
    std::unique_ptr<llvm::DiagnosticHandler> inner;

    bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
        // The context puts a callback that is set later into this handler.
        return DiagnosticHandler::handleDiagnostics(info) || inner->handleDiagnostics(info);
    }
    bool isAnalysisRemarkEnabled(llvm::StringRef pass) const override {
        if (pass == "size-info") note_back_end_pass();
        return inner->isAnalysisRemarkEnabled(pass);
    }
    bool isMissedOptRemarkEnabled(llvm::StringRef pass) const override {
        return inner->isMissedOptRemarkEnabled(pass);
    }
    bool isPassedOptRemarkEnabled(llvm::StringRef pass) const override {
        return inner->isPassedOptRemarkEnabled(pass);
    }
    bool isAnyRemarkEnabled() const override { return inner->isAnyRemarkEnabled(); }
};

inline void watch_back_end(llvm::LLVMContext &context) {
    static const void *const own_table = [] {
        const ListeningHandler sample;
        return virtual_table(&sample);
    }();
    if (virtual_table(context.getDiagHandlerPtr()) == own_table) return;
    auto handler = std::make_unique<ListeningHandler>();
    handler->inner = context.getDiagnosticHandler();
    handler->HasErrors = handler->inner->HasErrors;
    context.setDiagnosticHandler(std::move(handler));
    // A gate that is in use, as for -opt-bisect-limit, decides what is compiled, and must stay.
    static ListeningGate *const gate = new ListeningGate;
    if (&context.getOptPassGate() != gate && !context.getOptPassGate().isEnabled())
        context.setOptPassGate(*gate);
}

/// Follows the passes and analyses of the optimiser, on one thread at a time.
class OptimizerWatch {
public:
    void begin(llvm::StringRef name, const llvm::Any &unit, bool is_analysis) {
        if (runs.empty()) watch_context_of(unit);
        const bool is_phase = !is_plumbing(name);
        // An analysis of another function, such as a callee, is work for the function that is open.
        if (!is_analysis || (is_phase && subjects.empty())) enter(unit, is_phase);
        runs.push_back(is_phase ? begin_phase(name) : phasetop_span{});
    }

    void end(bool has_changed) {
        if (runs.empty()) return;
        phasetop_end(runs.back());
        runs.pop_back();
        if (!subjects.empty() && subjects.back().depth == runs.size()) {
            phasetop_end(subjects.back().span);
            subjects.pop_back();
        }
        if (!subjects.empty()) subjects.back().has_changed |= has_changed;
    }

private:
    /// A function, or a cycle of functions, that is open.
    struct Subject {
        const void *identity;
        /// How many runs were open around the one that opened it.
        size_t depth;
        uint64_t size;
        phasetop_span span;
        bool has_changed = false;
    };
    using Cycle = llvm::LazyCallGraph::SCC;

    /// The phase of each pass that is running. A pass manager's is empty.
    std::vector<phasetop_span> runs;
    std::vector<Subject> subjects;
    /// By the address of a name, which is a constant of its pass.
    llvm::DenseMap<const char *, bool> plumbing;

    template <class Unit> static const Unit *as(const llvm::Any &unit) {
        const auto *found = llvm::any_cast<const Unit *>(&unit);
        return found ? *found : nullptr;
    }

    static void watch_context_of(const llvm::Any &unit) {
        if (const auto *module = as<llvm::Module>(unit)) watch_back_end(module->getContext());
        if (const auto *function = as<llvm::Function>(unit)) watch_back_end(function->getContext());
    }

    /// Whether this only runs other passes, or only hands out or drops their results. The analyses
    /// that just set up an empty table are left out too, as they take less time than timing them
    /// does.
    bool is_plumbing(llvm::StringRef name) {
        static constexpr llvm::StringLiteral marks[] = {"PassManager",
                                                        "PassAdaptor",
                                                        "AnalysisManager",
                                                        "RepeatedPass",
                                                        "InlinerWrapperPass",
                                                        "ConditionalWrapper",
                                                        "RequireAnalysisPass",
                                                        "InvalidateAnalysisPass",
                                                        "PassInstrumentationAnalysis",
                                                        "ShouldNotRun",
                                                        "ShouldRunExtra",
                                                        "LastRunTracking"};
        static constexpr llvm::StringLiteral empty_analyses[] = {
            "AAManager",
            "BasicAA",
            "TypeBasedAA",
            "ScopedNoAliasAA",
            "TargetIRAnalysis",
            "TargetLibraryAnalysis",
            "AssumptionAnalysis",
            "LazyValueAnalysis",
            "DemandedBitsAnalysis",
            "EphemeralValuesAnalysis",
            "MemoryDependenceAnalysis",
            "OptimizationRemarkEmitterAnalysis"};
        const auto [entry, is_new] = plumbing.try_emplace(name.data());
        if (is_new)
            entry->second = llvm::is_contained(empty_analyses, name) ||
                            llvm::any_of(marks, [&](auto mark) { return name.contains(mark); });
        return entry->second;
    }

    void enter(const llvm::Any &unit, bool is_phase) {
        if (const auto *function = as<llvm::Function>(unit)) return enter(*function, is_phase);
        // To count the whole function for each of its loops would take quadratic time.
        if (const auto *loop = as<llvm::Loop>(unit))
            return enter(*loop->getHeader()->getParent(), false);
        const auto *cycle = as<Cycle>(unit);
        if (!cycle || cycle->size() == 0 || is_open(cycle)) return;
        const llvm::Function &first = cycle->begin()->getFunction();
        if (cycle->size() == 1) return enter(first, is_phase);
        uint64_t size = 0;
        for (const auto &node : *cycle) size += count_instructions(node.getFunction());
        const std::string name = "[cycle] " + function_name(first.getName());
        subjects.push_back(
            {cycle, runs.size(), size, phasetop_begin_function_n(name.data(), name.size())});
        phasetop_size(size);
    }

    void enter(const llvm::Function &function, bool may_count_again) {
        if (function.isDeclaration()) return;
        if (!is_open(&function)) {
            const uint64_t size = count_instructions(function);
            subjects.push_back({&function, runs.size(), size, begin_function(function, size)});
        } else if (Subject &open = subjects.back();
                   may_count_again && std::exchange(open.has_changed, false)) {
            // One run of a function has one size, so a change by a tenth begins a new run. A few
            // instructions do not, or a tiny function would have a run for each pass.
            const uint64_t size = count_instructions(function);
            const auto [least, most] = std::minmax({size, open.size});
            if (most - least <= std::max<uint64_t>(most / 10, 10)) return;
            phasetop_end(open.span);
            open.size = size;
            open.span = begin_function(function, size);
        }
    }

    bool is_open(const void *identity) const {
        return !subjects.empty() && subjects.back().identity == identity;
    }
};

} // namespace detail

/// Shows the passes and analyses of each PassBuilder that is given these callbacks, and the back
/// end's passes in each context that they have run in. Call it once for each set of callbacks.
inline void instrument(llvm::PassInstrumentationCallbacks &callbacks) {
    if (!phasetop_is_enabled()) return;
    const auto watch = std::make_shared<detail::OptimizerWatch>();
    callbacks.registerBeforeNonSkippedPassCallback(
        [watch](llvm::StringRef name, const llvm::Any &unit) { watch->begin(name, unit, false); });
    callbacks.registerAfterPassCallback(
        [watch](llvm::StringRef, const llvm::Any &, const llvm::PreservedAnalyses &preserved) {
            watch->end(!preserved.areAllPreserved());
        });
    callbacks.registerAfterPassInvalidatedCallback(
        [watch](llvm::StringRef, const llvm::PreservedAnalyses &) { watch->end(true); });
    callbacks.registerBeforeAnalysisCallback(
        [watch](llvm::StringRef name, const llvm::Any &unit) { watch->begin(name, unit, true); });
    callbacks.registerAfterAnalysisCallback(
        [watch](llvm::StringRef, const llvm::Any &) { watch->end(false); });
}

/// Shows only the back end's passes, for a compiler that runs no optimiser. Call it after giving
/// the context its diagnostic handler.
inline void instrument(llvm::LLVMContext &context) {
    if (phasetop_is_enabled()) detail::watch_back_end(context);
}

} // namespace phasetop

#endif
