// An optimiser for MLIR's dialects `func` and `arith`, which shows its passes in phasetop.
// Build it as llvm_compiler.cpp says, and link libMLIR.so too.
//
//     phasetop run -- ./mlir_compiler input.mlir

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/Passes.h"

#include "phasetop_mlir.h"

int main(int count, char **arguments) {
    phasetop_init("mlir_compiler");
    if (count != 2) {
        llvm::errs() << "usage: mlir_compiler INPUT.mlir\n";
        return 2;
    }
    mlir::MLIRContext context;
    context.loadDialect<mlir::arith::ArithDialect, mlir::func::FuncDialect>();
    auto module = mlir::parseSourceFile<mlir::ModuleOp>(arguments[1], &context);
    if (!module) return 1;

    mlir::PassManager manager(&context);
    phasetop::instrument(manager);
    manager.addNestedPass<mlir::func::FuncOp>(mlir::createCanonicalizerPass());
    manager.addNestedPass<mlir::func::FuncOp>(mlir::createCSEPass());
    manager.addPass(mlir::createSymbolDCEPass());
    if (mlir::failed(manager.run(*module))) return 1;
    module->print(llvm::outs());
}
