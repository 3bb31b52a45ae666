// Compiles many MIR files in one process, as llc would one by one: llc spends nearly all its time
// on a small function in starting up.
//
// It takes llc's flags. Standard input holds the files, each ended by a zero byte. For each, a line
// of standard output gives a hash of the object, or `rejected`. A fatal error ends the process, and
// the missing line tells which file caused it.

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/CodeGen/CommandFlags.h"
#include "llvm/CodeGen/MIRParser/MIRParser.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/InitializePasses.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Target/TargetLoweringObjectFile.h"
#include "llvm/Target/TargetMachine.h"

#include <sys/time.h>

using namespace llvm;

static codegen::RegisterCodeGenFlags codegenFlags;
static cl::opt<std::string> tripleFlag("mtriple", cl::Required);

static void noteError(const DiagnosticInfo *info, void *failed) {
  *static_cast<bool *>(failed) |= info->getSeverity() == DS_Error;
}

static std::optional<uint64_t> compile(TargetMachine &machine, StringRef text) {
  bool failed = false;
  LLVMContext context;
  context.setDiagnosticHandlerCallBack(noteError, &failed);
  auto addFeatures = [](Function &function) {
    codegen::setFunctionAttributes(codegen::getCPUStr(), codegen::getFeaturesStr(), function);
  };
  auto parser = createMIRParser(MemoryBuffer::getMemBuffer(text), context, addFeatures);
  auto layout = [&](StringRef, StringRef) {
    return std::optional(machine.createDataLayout().getStringRepresentation());
  };
  std::unique_ptr<Module> module = parser ? parser->parseIRModule(layout) : nullptr;
  if (!module)
    return std::nullopt;

  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  passes.add(new TargetLibraryInfoWrapperPass(machine.getTargetTriple()));
  auto *info = new MachineModuleInfoWrapperPass(&machine);
  if (machine.addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile, false,
                                  info))
    return std::nullopt;
  MCContext &symbols = info->getMMI().getContext();
  machine.getObjFileLowering()->Initialize(symbols, machine);
  if (parser->parseMachineFunctions(*module, info->getMMI()))
    return std::nullopt;
  symbols.setDiagnosticHandler([&](auto &&...) { failed = true; });
  passes.run(*module);
  return failed ? std::nullopt : std::optional(xxh3_64bits(object.str()));
}

int main(int count, char **words) {
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  initializeCodeGen(*PassRegistry::getPassRegistry());
  cl::ParseCommandLineOptions(count, words);

  Triple triple(Triple::normalize(tripleFlag));
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  auto input = MemoryBuffer::getSTDIN();
  if (!target || !input) {
    errs() << (target ? input.getError().message() : error) << '\n';
    return 2;
  }
  std::unique_ptr<TargetMachine> machine(target->createTargetMachine(
      triple, codegen::getCPUStr(), codegen::getFeaturesStr(),
      codegen::InitTargetOptionsFromCodeGenFlags(triple), codegen::getExplicitRelocModel()));
  for (StringRef rest = (*input)->getBuffer(); !rest.empty();) {
    auto [text, others] = rest.split('\0');
    // Some mutants make LLVM loop. SIGPROF ends the process after a second of the processor.
    itimerval limit{{0, 0}, {1, 0}};
    setitimer(ITIMER_PROF, &limit, nullptr);
    std::optional<uint64_t> hash = compile(*machine, text);
    outs() << (hash ? std::to_string(*hash) : "rejected") << '\n';
    outs().flush();
    rest = others;
  }
}
