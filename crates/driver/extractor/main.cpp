// Writes the table of one target, from the LLVM that it is linked with.
//
// Usage: extractor OUT (LABEL TRIPLE CPU FEATURES probed|plain)...

#include "probe.h"
#include "registers.h"
#include "variants.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/TargetSelect.h"
#include <cstdlib>
#include <numeric>

// In the order of `Properties` in crates/targets/src/table/opcodes.rs. LLVM's own bits move.
static uint64_t properties(const Machine &On, const MCInstrDesc &D) {
  // clang-format off
  const bool Bits[] = {
      D.isPreISelOpcode(), D.isVariadic(), D.hasOptionalDef(), D.isPseudo(), isMeta(On, D),
      D.isReturn(), D.isCall(), D.isBarrier(), D.isTerminator(), D.isBranch(),
      D.isIndirectBranch(), D.isCompare(), D.isMoveImmediate(), D.isMoveReg(), D.isBitcast(),
      D.isSelect(), D.hasDelaySlot(), D.canFoldAsLoad(), D.mayLoad(), D.mayStore(),
      D.mayRaiseFPException(), D.isPredicable(), D.isNotDuplicable(), D.hasUnmodeledSideEffects(),
      D.isCommutable(), D.isConvertibleTo3Addr(), D.usesCustomInsertionHook(),
      D.isRematerializable(), D.isAsCheapAsAMove(), D.hasExtraSrcRegAllocReq(),
      D.hasExtraDefRegAllocReq(), D.isRegSequenceLike(), D.isExtractSubregLike(),
      D.isInsertSubregLike(), D.isConvergent(), D.isAdd(), D.isTrap(), D.variadicOpsAreDefs(),
      D.getOpcode() <= TargetOpcode::GENERIC_OP_END,
      D.getOpcode() == On.TII->getCallFrameSetupOpcode(),
      D.getOpcode() == On.TII->getCallFrameDestroyOpcode()};
  // clang-format on
  uint64_t Word = 0;
  for (unsigned I = 0; I < sizeof Bits; ++I)
    Word |= uint64_t(Bits[I]) << I;
  return Word;
}

// An operand's class can differ between variants, so it names a row of classes, one for each.
static List operands(const std::vector<Machine> &Machines, const MCInstrDesc &Desc,
                     Interner<List> &ClassRows) {
  List Out;
  for (unsigned I = 0; I < Desc.getNumOperands(); ++I) {
    List Row;
    for (const Machine &On : Machines) {
      const TargetRegisterClass *Class = On.operandClass(Desc, I);
      Row.push_back(Class ? Class->getID() : Absent);
    }
    const MCOperandInfo &Info = Desc.operands().begin()[I];
    uint16_t Flags = (Desc.getOperandConstraint(I, MCOI::EARLY_CLOBBER) >= 0) |
                     Info.isPredicate() << 1 | Info.isOptionalDef() << 2;
    uint16_t Tie = Desc.getOperandConstraint(I, MCOI::TIED_TO);
    Out.insert(Out.end(), {ClassRows.id(Row), Info.OperandType, Tie, Flags});
  }
  return Out;
}

static Interner<List> writeOpcodes(Writer &W, const std::vector<Machine> &Machines) {
  const TargetInstrInfo &TII = *Machines.front().TII;
  Facts Found(TII.getNumOpcodes());
  for (const Machine &On : Machines)
    if (On.Spec.Probed)
      Prober(On, Found).run();
  Interner<List> ClassRows;
  uint32_t FactCount = 0;
  for (unsigned Id = 0; Id < TII.getNumOpcodes(); ++Id) {
    const MCInstrDesc &Desc = TII.get(Id);
    uint64_t Bits = properties(Machines.front(), Desc);
    W.named(W.Opcodes, TII.getName(Id).str(),
            {Lo_32(Bits), Hi_32(Bits), Lo_32(Desc.TSFlags), Hi_32(Desc.TSFlags),
             W.list(operands(Machines, Desc, ClassRows)), W.list(implicitRegisters(Desc, false)),
             W.list(implicitRegisters(Desc, true)), FactCount,
             Desc.getNumDefs() | uint32_t(Found[Id].size()) << 16});
    for (const Fact &F : Found[Id])
      W.Facts.add({F.Kind | uint32_t(F.Opcode) << 16, F.First | uint32_t(F.Second) << 16,
                   W.list(F.Parts), W.list(F.Map)});
    FactCount += Found[Id].size();
  }
  return ClassRows;
}

static void onFatalError(void *, const char *Reason, bool) {
  if (CrashRecoveryContext::GetCurrent())
    std::abort();
  errs() << Reason << "\n";
  std::_Exit(1);
}

int main(int Argc, char **Argv) {
  if (Argc < 7 || (Argc - 2) % 5) {
    errs() << "usage: extractor OUT (LABEL TRIPLE CPU FEATURES probed|plain)...\n";
    return 2;
  }
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  install_fatal_error_handler(onFatalError);
  CrashRecoveryContext::Enable();
  std::vector<Machine> Machines;
  for (char **Arg = Argv + 2; *Arg; Arg += 5)
    Machines.emplace_back(Variant{Arg[0], Arg[1], Arg[2], Arg[3], StringRef(Arg[4]) == "probed"});

  Writer W;
  const Machine &First = Machines.front();
  W.Info.add({W.text(First.TM->getTargetTriple().str()), W.text(LLVM_VERSION_STRING)});
  writeRegisterFile(W, First);
  writeProcessors(W, First.MF->getSubtarget());
  Interner<List> ClassRows = writeOpcodes(W, Machines);
  List Features(W.Features.Names.size());
  std::iota(Features.begin(), Features.end(), 0);
  for (uint32_t Id = 0; Id < Machines.size(); ++Id) {
    List Classes;
    for (const List &Row : ClassRows.Values)
      Classes.push_back(Row[Id]);
    writeVariant(W, Machines[Id], Classes);
    writeConventions(W, Machines[Id], Id);
    List Effective = writeEffects(W, Machines[Id], Id, Features);
    if (Id == 0)
      Features = Effective;
  }

  std::error_code Error;
  raw_fd_ostream Out(Argv[1], Error, sys::fs::OF_None);
  if (Error)
    report_fatal_error(Twine("cannot write ") + Argv[1] + ": " + Error.message());
  W.write(Out);
  Out.close();
  std::_Exit(Out.has_error());
}
