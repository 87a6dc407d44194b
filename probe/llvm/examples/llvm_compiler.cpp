// A compiler from LLVM's IR to an object file, which shows its passes in phasetop.
//
//     phasetop=$(pkg-config --cflags --libs phasetop) llvm=$(llvm-config --libs)
//     c++ $(llvm-config --cxxflags --ldflags) llvm_compiler.cpp -o llvm_compiler $phasetop $llvm
//     phasetop run -- ./llvm_compiler input.ll output.o

#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include "phasetop_llvm.h"

using namespace llvm;

static void optimize(Module &module, TargetMachine &machine) {
    PHASETOP_PHASE("Optimize");
    PassInstrumentationCallbacks callbacks;
    phasetop::instrument(callbacks); // This one call covers the back end too.
    PassBuilder builder(&machine, PipelineTuningOptions(), std::nullopt, &callbacks);

    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager cycles;
    ModuleAnalysisManager modules;
    builder.registerLoopAnalyses(loops);
    builder.registerFunctionAnalyses(functions);
    builder.registerCGSCCAnalyses(cycles);
    builder.registerModuleAnalyses(modules);
    builder.crossRegisterProxies(loops, functions, cycles, modules);
    builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2).run(module, modules);
}

static void write_object(Module &module, TargetMachine &machine, raw_pwrite_stream &output) {
    PHASETOP_PHASE("Write object");
    legacy::PassManager passes;
    machine.addPassesToEmitFile(passes, output, nullptr, CodeGenFileType::ObjectFile);
    passes.run(module);
}

int main(int count, char **arguments) {
    phasetop_init("llvm_compiler");
    const ExitOnError or_exit("llvm_compiler: ");
    if (count != 3) or_exit(createStringError("usage: llvm_compiler INPUT.ll OUTPUT.o"));

    LLVMContext context;
    SMDiagnostic diagnostic;
    const std::unique_ptr<Module> module = parseIRFile(arguments[1], diagnostic, context);
    if (!module) or_exit(createStringError(diagnostic.getMessage()));
    std::error_code error;
    raw_fd_ostream output(arguments[2], error);
    or_exit(errorCodeToError(error));

    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    const auto machine =
        or_exit(or_exit(orc::JITTargetMachineBuilder::detectHost()).createTargetMachine());
    module->setDataLayout(machine->createDataLayout());
    optimize(*module, *machine);
    write_object(*module, *machine, output);
}
