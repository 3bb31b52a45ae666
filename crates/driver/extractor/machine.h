// A target machine with an empty function to ask questions about. All differences between LLVM's
// releases are in this file.
#pragma once

#include "writer.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Target/TargetMachine.h"
#if LLVM_VERSION_MAJOR >= 15
#include "llvm/CodeGen/RegisterBankInfo.h"
#else
#include "llvm/CodeGen/GlobalISel/RegisterBank.h"
#include "llvm/CodeGen/GlobalISel/RegisterBankInfo.h"
#endif

using namespace llvm;

// One configuration of the target, as the command line gives it.
struct Variant {
  std::string Label, TripleName, Cpu, Features;
  bool Probed;
};

// Hooks may reject a question by aborting. Returns whether `Ask` came to its end.
template <typename F> bool survives(F Ask) { return CrashRecoveryContext().RunSafely(Ask); }

#if LLVM_VERSION_MAJOR >= 20
using CodeGenMachine = TargetMachine;
#else
using CodeGenMachine = LLVMTargetMachine;
#endif

// Trying every feature alone makes combinations that LLVM complains of, and would exit for.
struct Silence : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
};

// Machines and functions are never freed: after a hook has aborted, that would not be safe.
struct Machine {
  Variant Spec;
  const Target *TheTarget;
  CodeGenMachine *TM;
  Module *M;
  MachineModuleInfo *MMI;
  MachineFunction *MF;
  const TargetRegisterInfo *TRI;
  const TargetInstrInfo *TII;

  explicit Machine(const Variant &V) : Spec(V) {
    std::string Error;
    Triple TT(Triple::normalize(V.TripleName));
    TheTarget = TargetRegistry::lookupTarget("", TT, Error);
    if (!TheTarget)
      report_fatal_error(Twine("this LLVM has no target for ") + V.TripleName);
#if LLVM_VERSION_MAJOR >= 21
    const Triple &Name = TT;
#else
    const std::string &Name = TT.str();
#endif
    TM = static_cast<CodeGenMachine *>(
        TheTarget->createTargetMachine(Name, V.Cpu, V.Features, TargetOptions(), {}));
    M = new Module("probe", *new LLVMContext);
    M->getContext().setDiagnosticHandler(std::make_unique<Silence>());
    M->setTargetTriple(Name);
    M->setDataLayout(TM->createDataLayout());
    MMI = new MachineModuleInfo(TM);
    MF = &function([](Function &) {});
    TRI = MF->getSubtarget().getRegisterInfo();
    TII = MF->getSubtarget().getInstrInfo();
  }

  // A new function with one empty block, whose IR `Prepare` may change first.
  template <typename F> MachineFunction &function(F Prepare) const {
    auto *Type = FunctionType::get(Type::getVoidTy(M->getContext()), false);
    Function *IR = Function::Create(Type, GlobalValue::ExternalLinkage, "f", M);
    Prepare(*IR);
    MachineFunction &New = MMI->getOrCreateMachineFunction(*IR);
    New.push_back(New.CreateMachineBasicBlock());
    return New;
  }

  const TargetRegisterClass *operandClass(const MCInstrDesc &Desc, unsigned Index) const {
    if (Desc.isPreISelOpcode() || Desc.operands().begin()[Index].RegClass < 0)
      return nullptr;
    const TargetRegisterClass *Class = nullptr;
#if LLVM_VERSION_MAJOR >= 22
    survives([&] { Class = TII->getRegClass(Desc, Index); });
#else
    survives([&] { Class = TII->getRegClass(Desc, Index, TRI, *MF); });
#endif
    return Class;
  }

  // Appends the code that spills or reloads `Reg` to `Block`.
  void spill(MachineBasicBlock &Block, bool Store, Register Reg, int Slot,
             const TargetRegisterClass *Class) const {
#if LLVM_VERSION_MAJOR >= 22
#define SPILL_TAIL Class, Register()
#elif LLVM_VERSION_MAJOR >= 16
#define SPILL_TAIL Class, TRI, Register()
#else
#define SPILL_TAIL Class, TRI
#endif
    if (Store)
      TII->storeRegToStackSlot(Block, Block.end(), Reg, false, Slot, SPILL_TAIL);
    else
      TII->loadRegFromStackSlot(Block, Block.end(), Reg, Slot, SPILL_TAIL);
  }

  // The register that `MI` moves to or from a stack slot, and the size if the target tells it.
  std::pair<Register, unsigned> stackAccess(const MachineInstr &MI, bool Store) const {
    int Slot = 0;
#if LLVM_VERSION_MAJOR >= 21
    TypeSize Size = TypeSize::getZero();
#else
    unsigned Size = 0;
#endif
    Register Reg =
        Store ? TII->isStoreToStackSlot(MI, Slot, Size) : TII->isLoadFromStackSlot(MI, Slot, Size);
#if LLVM_VERSION_MAJOR >= 21
    return {Reg, Size.isScalable() ? 0 : Size.getFixedValue()};
#else
    return {Reg, Size};
#endif
  }
};

inline List implicitRegisters(const MCInstrDesc &Desc, bool Defs) {
#if LLVM_VERSION_MAJOR >= 16
  ArrayRef<MCPhysReg> Regs = Defs ? Desc.implicit_defs() : Desc.implicit_uses();
#else
  ArrayRef<MCPhysReg> Regs(Defs ? Desc.getImplicitDefs() : Desc.getImplicitUses(),
                           Defs ? Desc.getNumImplicitDefs() : Desc.getNumImplicitUses());
#endif
  return List(Regs.begin(), Regs.end());
}

inline bool isMeta(const Machine &On, const MCInstrDesc &Desc) {
#if LLVM_VERSION_MAJOR >= 15
  (void)On;
  return Desc.isMetaInstruction();
#else
  return On.MF->CreateMachineInstr(Desc, DebugLoc(), true)->isMetaInstruction();
#endif
}

#if LLVM_VERSION_MAJOR >= 22
using UnitId = MCRegUnit;
#else
using UnitId = unsigned;
#endif

#if LLVM_VERSION_MAJOR >= 18
inline ArrayRef<SubtargetFeatureKV> featuresOf(const MCSubtargetInfo &STI) {
  return STI.getAllProcessorFeatures();
}
inline ArrayRef<SubtargetSubTypeKV> cpusOf(const MCSubtargetInfo &STI) {
  return STI.getAllProcessorDescriptions();
}
#else
// These releases have no accessors, but an explicit instantiation may name a private member.
ArrayRef<SubtargetFeatureKV> featuresOf(const MCSubtargetInfo &STI);
ArrayRef<SubtargetSubTypeKV> cpusOf(const MCSubtargetInfo &STI);
template <ArrayRef<SubtargetFeatureKV> MCSubtargetInfo::*Features,
          ArrayRef<SubtargetSubTypeKV> MCSubtargetInfo::*Cpus>
struct Accessors {
  friend ArrayRef<SubtargetFeatureKV> featuresOf(const MCSubtargetInfo &STI) {
    return STI.*Features;
  }
  friend ArrayRef<SubtargetSubTypeKV> cpusOf(const MCSubtargetInfo &STI) { return STI.*Cpus; }
};
template struct Accessors<&MCSubtargetInfo::ProcFeatures, &MCSubtargetInfo::ProcDesc>;
#endif
