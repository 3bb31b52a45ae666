// A function's YAML keys, but for `registers` and `body`.

#pragma once

#include "scope.h"

#include "llvm/CodeGen/MIRYamlMapping.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"

namespace mirlathe {

template <typename T> std::string text(const T &Thing) {
  std::string Text;
  raw_string_ostream(Text) << Thing;
  return Text;
}

/// Fixed objects have negative indices, and MIR counts them from the lowest.
inline std::string objectName(const MachineFrameInfo &Frame, int Index) {
  return Index < 0 ? "%fixed-stack." + text(Index - Frame.getObjectIndexBegin())
                   : "%stack." + text(Index);
}

class Header {
public:
  /// A reader cannot take every missing key for its default, as LLVM's tests leave out much. So
  /// `IsBrief`, which leaves those out, is only for telling whether anything has changed.
  static std::string print(const MachineFunction &MF, Scope &Names, bool IsBrief = false) {
    Header Keys(MF, Names);
    Keys.properties();
    Keys.frame();
    Keys.objects();
    Keys.tables();
    Keys.calls();
    std::string Text;
    raw_string_ostream OS(Text);
    yaml::Output Writer(OS, nullptr, /*WrapColumn=*/0);
    Writer.setWriteDefaultValues(!IsBrief);
    Writer << Keys.Out;
    Text.resize(Text.rfind("...\n"));
    // `Body` writes these two.
    for (const StringRef Key : {"\nregisters:", "\nbody:"})
      if (const size_t At = Text.find(Key); At != std::string::npos)
        Text.erase(At, Text.find('\n', At + 1) - At);
    return Text;
  }

private:
  Header(const MachineFunction &MF, Scope &Names)
      : MF(MF), Frame(MF.getFrameInfo()), Names(Names) {}

  std::string name(Register Reg) const {
    return Reg ? text(printReg(Reg, MF.getSubtarget().getRegisterInfo(), 0, &MF.getRegInfo())) : "";
  }

  void properties() {
    const MachineFunctionProperties &Has = MF.getProperties();
    const MachineRegisterInfo &MRI = MF.getRegInfo();
    Out.Name = MF.getName();
    Out.Alignment = MF.getAlignment();
    Out.IsSSA = Has.hasIsSSA();
    Out.NoPHIs = Has.hasNoPHIs();
    Out.NoVRegs = Has.hasNoVRegs();
    Out.TracksRegLiveness = Has.hasTracksLiveness();
    Out.Legalized = Has.hasLegalized();
    Out.RegBankSelected = Has.hasRegBankSelected();
    Out.Selected = Has.hasSelected();
    Out.FailedISel = Has.hasFailedISel();
    Out.FailsVerification = Has.hasFailsVerification();
    Out.TracksDebugUserValues = Has.hasTracksDebugUserValues();
    Out.UseDebugInstrRef = MF.useDebugInstrRef();
    Out.CallsEHReturn = MF.callsEHReturn();
    Out.CallsUnwindInit = MF.callsUnwindInit();
    Out.ExposesReturnsTwice = MF.exposesReturnsTwice();
    Out.HasEHContTarget = MF.hasEHContTarget();
    Out.HasEHFunclets = MF.hasEHFunclets();
    Out.HasEHScopes = MF.hasEHScopes();
    Out.HasFakeUses = MF.hasFakeUses();
    Out.HasWinCFI = MF.hasWinCFI();
    Out.IsOutlined = MF.isOutlined();
    Out.MachineFuncInfo.reset(MF.getTarget().convertFuncInfoToYAML(MF));
    for (auto [Physical, Virtual] : MRI.liveins())
      Out.LiveIns.push_back({name(Physical), name(Virtual)});
    if (MRI.isUpdatedCSRsInitialized()) {
      auto &Saved = Out.CalleeSavedRegisters.emplace();
      for (const MCPhysReg *Reg = MRI.getCalleeSavedRegs(); *Reg; ++Reg)
        Saved.emplace_back(name(*Reg));
    }
  }

  void frame() {
    yaml::MachineFrameInfo &Info = Out.FrameInfo;
    Info.AdjustsStack = Frame.adjustsStack();
    Info.CVBytesOfCalleeSavedRegisters = Frame.getCVBytesOfCalleeSavedRegisters();
    Info.HasCalls = Frame.hasCalls();
    Info.HasMustTailInVarArgFunc = Frame.hasMustTailInVarArgFunc();
    Info.HasOpaqueSPAdjustment = Frame.hasOpaqueSPAdjustment();
    Info.HasPatchPoint = Frame.hasPatchPoint();
    Info.HasStackMap = Frame.hasStackMap();
    Info.HasTailCall = Frame.hasTailCall();
    Info.HasVAStart = Frame.hasVAStart();
    Info.IsCalleeSavedInfoValid = Frame.isCalleeSavedInfoValid();
    Info.IsFrameAddressTaken = Frame.isFrameAddressTaken();
    Info.IsReturnAddressTaken = Frame.isReturnAddressTaken();
    Info.LocalFrameSize = Frame.getLocalFrameSize();
    Info.MaxAlignment = Frame.getMaxAlign().value();
    Info.OffsetAdjustment = static_cast<int>(Frame.getOffsetAdjustment());
    Info.StackSize = Frame.getStackSize();
    if (Frame.isMaxCallFrameSizeComputed())
      Info.MaxCallFrameSize = Frame.getMaxCallFrameSize();
    if (Frame.hasStackProtectorIndex())
      Info.StackProtector = objectName(Frame, Frame.getStackProtectorIndex());
    if (Frame.hasFunctionContextIndex())
      Info.FunctionContext = objectName(Frame, Frame.getFunctionContextIndex());
#if LLVM_VERSION_MAJOR >= 22
    for (auto [Points, Rows] : {std::pair(&Frame.getSavePoints(), &Info.SavePoints),
                                std::pair(&Frame.getRestorePoints(), &Info.RestorePoints)}) {
      for (const auto &[Block, Saved] : *Points) {
        Rows->push_back({text(printMBBReference(*Block)), {}});
        for (const CalleeSavedInfo &One : Saved)
          Rows->back().Registers.emplace_back(name(One.getReg()));
      }
      std::sort(Rows->begin(), Rows->end(),
                [](const auto &A, const auto &B) { return A.Point.Value < B.Point.Value; });
    }
#else
    for (auto [Block, Row] : {std::pair(Frame.getSavePoint(), &Info.SavePoint),
                              std::pair(Frame.getRestorePoint(), &Info.RestorePoint)})
      if (Block)
        *Row = text(printMBBReference(*Block));
#endif
  }

  template <typename Row> void describe(Row &Target, const MachineFunction::VariableDbgInfo &Info) {
    Target.DebugVar = Names.reference(Info.Var);
    Target.DebugExpr = Names.reference(Info.Expr);
    Target.DebugLoc = Names.reference(Info.Loc);
  }

  template <typename Row> Row object(int Index) {
    Row Object;
    Object.ID = Index < 0 ? Index - Frame.getObjectIndexBegin() : Index;
    Object.Type = Frame.isSpillSlotObjectIndex(Index) ? Row::SpillSlot : Row::DefaultType;
    Object.Size = Frame.getObjectSize(Index);
    Object.Alignment = Frame.getObjectAlign(Index);
    Object.Offset = Frame.getObjectOffset(Index);
    Object.StackID = static_cast<TargetStackID::Value>(Frame.getStackID(Index));
    for (const CalleeSavedInfo &Saved : Frame.getCalleeSavedInfo())
      if (!Saved.isSpilledToReg() && Saved.getFrameIdx() == Index) {
        Object.CalleeSavedRegister = name(Saved.getReg());
        Object.CalleeSavedRestored = Saved.isRestored();
      }
    if (const auto *Variable = Variables.lookup(Index))
      describe(Object, *Variable);
    return Object;
  }

  void objects() {
    for (const MachineFunction::VariableDbgInfo &Variable : MF.getVariableDbgInfo()) {
      if (Variable.inStackSlot()) {
        Variables.try_emplace(Variable.getStackSlot(), &Variable);
        continue;
      }
      describe(Out.EntryValueObjects.emplace_back(), Variable);
      Out.EntryValueObjects.back().EntryValueRegister = name(Variable.getEntryValueRegister());
    }
    DenseMap<int, int64_t> LocalOffsets;
    for (int Nth = 0; Nth < Frame.getLocalFrameObjectCount(); ++Nth)
      LocalOffsets.insert(Frame.getLocalFrameObjectMap(Nth));
    for (int Index = Frame.getObjectIndexBegin(); Index < Frame.getObjectIndexEnd(); ++Index) {
      if (Frame.isDeadObjectIndex(Index))
        continue;
      if (Index < 0) {
        auto &Fixed =
            Out.FixedStackObjects.emplace_back(object<yaml::FixedMachineStackObject>(Index));
        Fixed.IsAliased = Frame.isAliasedObjectIndex(Index);
        Fixed.IsImmutable = Frame.isImmutableObjectIndex(Index);
        continue;
      }
      auto &Local = Out.StackObjects.emplace_back(object<yaml::MachineStackObject>(Index));
      if (const AllocaInst *Alloca = Frame.getObjectAllocation(Index))
        Local.Name = Alloca->getName().str();
      if (Frame.isVariableSizedObjectIndex(Index))
        Local.Type = yaml::MachineStackObject::VariableSized;
      if (auto Found = LocalOffsets.find(Index); Found != LocalOffsets.end())
        Local.LocalOffset = Found->second;
    }
  }

  void tables() {
    for (const MachineConstantPoolEntry &Entry : MF.getConstantPool()->getConstants()) {
      yaml::MachineConstantPoolValue &Row = Out.Constants.emplace_back();
      Row.ID = Out.Constants.size() - 1;
      Row.Alignment = Entry.getAlign();
      Row.IsTargetSpecific = Entry.isMachineConstantPoolEntry();
      raw_string_ostream OS(Row.Value.Value);
      if (Row.IsTargetSpecific)
        OS << *Entry.Val.MachineCPVal;
      else
        Entry.Val.ConstVal->printAsOperand(OS);
    }
    const MachineJumpTableInfo *Jumps = MF.getJumpTableInfo();
    if (!Jumps)
      return;
    Out.JumpTableInfo.Kind = Jumps->getEntryKind();
    for (const MachineJumpTableEntry &Table : Jumps->getJumpTables()) {
      auto &Row = Out.JumpTableInfo.Entries.emplace_back();
      Row.ID = Out.JumpTableInfo.Entries.size() - 1;
      for (const MachineBasicBlock *Block : Table.MBBs)
        Row.Blocks.emplace_back(text(printMBBReference(*Block)));
    }
  }

  /// A row names its block by its place in the layout, which is how llc reads it.
  void calls() {
    for (const auto &[From, To, Subreg] : MF.DebugValueSubstitutions)
      Out.DebugValueSubstitutions.push_back({From.first, From.second, To.first, To.second, Subreg});
    const auto &Sites = MF.getCallSitesInfo();
    if (Sites.empty() && MF.getCalledGlobals().empty())
      return;
    for (auto [Place, MBB] : enumerate(MF))
      for (auto [Offset, MI] : enumerate(MBB.instrs())) {
        const yaml::MachineInstrLoc Where{static_cast<unsigned>(Place),
                                          static_cast<unsigned>(Offset)};
        if (auto Site = Sites.find(&MI); Site != Sites.end()) {
          yaml::CallSiteInfo &Row = Out.CallSitesInfo.emplace_back();
          Row.CallLocation = Where;
          for (const auto &Argument : Site->second.ArgRegPairs)
            Row.ArgForwardingRegs.push_back({name(Argument.Reg), Argument.ArgNo});
        }
        if (const auto Called = MF.tryGetCalledGlobal(&MI); Called.Callee)
          Out.CalledGlobals.push_back({Where, Called.Callee->getName().str(), Called.TargetFlags});
      }
  }

  const MachineFunction &MF;
  const MachineFrameInfo &Frame;
  Scope &Names;
  DenseMap<int, const MachineFunction::VariableDbgInfo *> Variables;
  yaml::MachineFunction Out;
};

} // namespace mirlathe
