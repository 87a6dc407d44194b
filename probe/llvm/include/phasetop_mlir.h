// Shows MLIR's passes and analyses in phasetop, each in the function that it runs on.
//
//     mlir::PassManager manager(&context);
//     phasetop::instrument(manager);
//
// Call phasetop_init first, and link with libphasetop_c. While the probe is off, nothing is
// watched.
#ifndef PHASETOP_MLIR_H
#define PHASETOP_MLIR_H

#include <memory>
#include <string>
#include <vector>

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"

#include "phasetop.h"
#include "phasetop_symbols.h"

namespace phasetop {
namespace detail {

class MlirWatch final : public mlir::PassInstrumentation {
public:
    void runBeforePass(mlir::Pass *pass, mlir::Operation *operation) override {
        // An adaptor only runs other passes, on the operations inside this one.
        if (pass->getName().ends_with("OpToOpPassAdaptor")) return runs().push_back({});
        const phasetop_span function = begin_function(*operation);
        runs().push_back({function, begin_phase(pass->getName())});
    }
    void runAfterPass(mlir::Pass *, mlir::Operation *) override { end(); }
    void runAfterPassFailed(mlir::Pass *, mlir::Operation *) override { end(); }

    void runBeforeAnalysis(llvm::StringRef name, mlir::TypeID, mlir::Operation *) override {
        runs().push_back({{}, begin_phase(name)});
    }
    void runAfterAnalysis(llvm::StringRef, mlir::TypeID, mlir::Operation *) override { end(); }

private:
    struct Run {
        phasetop_span function, phase;
    };

    /// MLIR runs passes on the threads of a pool, and each is a worker.
    static std::vector<Run> &runs() {
        static thread_local std::vector<Run> open;
        return open;
    }

    /// Any operation that has a symbol counts as a function, and its size is its count of
    /// operations.
    static phasetop_span begin_function(mlir::Operation &operation) {
        const auto symbol =
            operation.getAttrOfType<mlir::StringAttr>(mlir::SymbolTable::getSymbolAttrName());
        if (!symbol) return {};
        const std::string name = function_name(symbol.getValue());
        uint64_t size = 0;
        operation.walk([&](mlir::Operation *) { ++size; });
        const phasetop_span span = phasetop_begin_function_n(name.data(), name.size());
        phasetop_size(size);
        return span;
    }

    static void end() {
        phasetop_end(runs().back().phase);
        phasetop_end(runs().back().function);
        runs().pop_back();
    }
};

} // namespace detail

inline void instrument(mlir::PassManager &manager) {
    if (phasetop_is_enabled()) manager.addInstrumentation(std::make_unique<detail::MlirWatch>());
}

} // namespace phasetop

#endif
