// The part of `phasetop --llvm` that is built for each major version of LLVM: the adapter, with
// the stages of a compilation around it. loader.cpp picks the right one and calls it.

#include <mutex>
#include <optional>

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/xxhash.h"

#include "phasetop_llvm.h"
#include "plugin.h"

namespace {

using phasetop::detail::begin_phase;

Compilation compilation;
phasetop_counter copies;
/// In clang, the file is open until the process ends, and the front end until the optimiser starts.
phasetop_span file, front_end;

/// The optimiser's or the back end's work on one module, on one thread.
class Stage {
    /// rustc has threads for LLVM, on which nothing else is open.
    std::optional<phasetop::Function> crate;
    phasetop_span phase;

public:
    explicit Stage(const char *name) {
        if (compilation.is_rustc) {
            phasetop_name_worker(compilation.source);
            crate.emplace(std::string(compilation.source) + " (LLVM)");
        }
        phase = begin_phase(name);
    }
    Stage(const Stage &) = delete;
    ~Stage() { phasetop_end(phase); }
};

/// A back end may have several managers of function passes, which share one stage.
std::shared_ptr<void> begin_back_end() {
    static thread_local std::weak_ptr<Stage> current;
    std::shared_ptr<Stage> stage = current.lock();
    if (!stage) current = stage = std::make_shared<Stage>("LLVM back end");
    return stage;
}

/// Counts a function once in each process, so that its sum is the number of its files or crates.
void meet_function(const std::string &name) {
    static std::mutex lock;
    static auto *const met = new llvm::DenseSet<uint64_t>;
    const std::lock_guard<std::mutex> guard(lock);
    // The shift keeps a hash from being one of the set's reserved keys.
    if (met->insert(llvm::xxh3_64bits(name) >> 1).second) phasetop_count(copies, 1);
}

/// -frecord-command-line and -grecord-command-line copy the options that load us into the object.
void remove_own_options(const llvm::Module &module) {
    const std::string path = compilation.loader;
    const auto cleaned = [&](llvm::StringRef recorded) {
        std::string line = recorded.str();
        const std::string own = " -fplugin=" + path + " -fpass-plugin=" + path;
        for (const auto &text :
             {" --start-no-unused-arguments" + own + " --end-no-unused-arguments",
              " -Wno-error=unused-command-line-argument" + own, own})
            phasetop::detail::replace_all(line, text, "");
        return llvm::MDString::get(module.getContext(), line);
    };
    const auto clean_operands = [&](llvm::MDNode &node) {
        for (unsigned at = 0; at < node.getNumOperands(); ++at) {
            const auto *text = llvm::dyn_cast_or_null<llvm::MDString>(node.getOperand(at));
            if (text && text->getString().contains(path))
                node.replaceOperandWith(at, cleaned(text->getString()));
        }
    };
    for (const char *name : {"llvm.commandline", "llvm.dbg.cu"})
        if (llvm::NamedMDNode *list = module.getNamedMetadata(name))
            for (llvm::MDNode *node : list->operands()) clean_operands(*node);
}

void start(const Compilation &given) {
    compilation = given;
    phasetop_init_when_asked(compilation.is_rustc ? "rustc" : "clang");
    copies = phasetop_counter_named(compilation.is_rustc ? "copies (one per crate)"
                                                         : "copies (one per file)");
    phasetop::detail::hooks = {meet_function, begin_back_end};
    if (compilation.is_rustc) return;
    phasetop_name_worker(compilation.source);
    file = phasetop_begin_function(compilation.source);
    front_end = begin_phase("front end");
    // This runs before the probe's own handler, which was registered earlier.
    std::atexit([] {
        phasetop_end(front_end);
        phasetop_end(file);
    });
}

void register_callbacks(llvm::PassBuilder &builder) {
    llvm::PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
    if (!callbacks) return;
    if (!compilation.is_rustc) phasetop_end(std::exchange(front_end, {}));
    // Both compilers drop the callbacks, and so end the stage, as soon as the optimiser is done.
    callbacks->registerBeforeNonSkippedPassCallback(
        [stage = std::make_unique<Stage>("LLVM optimizer"),
         is_first = true](llvm::StringRef, const llvm::Any &unit) mutable {
            if (!std::exchange(is_first, false)) return;
            if (const auto *module = llvm::any_cast<const llvm::Module *>(&unit))
                remove_own_options(**module);
        });
    phasetop::instrument(*callbacks);
}

} // namespace

extern "C" const Plugin phasetop_llvm_plugin = {start, register_callbacks};
