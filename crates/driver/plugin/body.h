// A function's virtual registers and code as MIR, and a hash of them that is quicker to take.

#pragma once

#include "header.h"

#include "llvm/ADT/SmallBitVector.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/Support/Format.h"

namespace mirlathe {

/// The flags that MIR has words for. An edit leaves an instruction's other flags as they are.
inline constexpr std::pair<StringLiteral, MachineInstr::MIFlag> FlagWords[] = {
    {"frame-setup", MachineInstr::FrameSetup},
    {"frame-destroy", MachineInstr::FrameDestroy},
    {"nnan", MachineInstr::FmNoNans},
    {"ninf", MachineInstr::FmNoInfs},
    {"nsz", MachineInstr::FmNsz},
    {"arcp", MachineInstr::FmArcp},
    {"contract", MachineInstr::FmContract},
    {"afn", MachineInstr::FmAfn},
    {"reassoc", MachineInstr::FmReassoc},
    {"nuw", MachineInstr::NoUWrap},
    {"nsw", MachineInstr::NoSWrap},
    {"exact", MachineInstr::IsExact},
    {"nofpexcept", MachineInstr::NoFPExcept},
    {"nomerge", MachineInstr::NoMerge},
    {"unpredictable", MachineInstr::Unpredictable},
    {"noconvergent", MachineInstr::NoConvergent},
    {"nneg", MachineInstr::NonNeg},
    {"disjoint", MachineInstr::Disjoint},
    {"nusw", MachineInstr::NoUSWrap},
    {"samesign", MachineInstr::SameSign},
#if LLVM_VERSION_MAJOR >= 22
    {"inbounds", MachineInstr::InBounds},
#endif
};

/// It is taken after every pass, so it mixes plain words where it can.
class Fingerprint {
public:
  static uint64_t of(const MachineFunction &MF, StringRef Header) {
    Fingerprint Sum;
    Sum.mix(hash_value(Header));
    const MachineRegisterInfo &MRI = MF.getRegInfo();
    for (unsigned Index = 0; Index < MRI.getNumVirtRegs(); ++Index) {
      const Register Reg = Register::index2VirtReg(Index);
      Sum.mix(MRI.getRegClassOrRegBank(Reg).getOpaqueValue(), MRI.getSimpleHint(Reg).id(),
              MRI.getType(Reg).getUniqueRAWLLTData());
    }
    for (const MachineBasicBlock &MBB : MF) {
      Sum.mix(MBB.getNumber(), MBB.getAlignment().value(), MBB.getCallFrameSize(), MBB.isEHPad(),
              MBB.hasAddressTaken(), MBB.getSectionID().Type);
      for (auto Edge = MBB.succ_begin(); Edge != MBB.succ_end(); ++Edge)
        Sum.mix((*Edge)->getNumber(), MBB.getSuccProbability(Edge).getNumerator());
      for (const auto &LiveIn : MBB.liveins_dbg())
        Sum.mix(LiveIn.PhysReg.id(), LiveIn.LaneMask.getAsInteger());
      for (const MachineInstr &MI : MBB.instrs())
        Sum.add(MI);
    }
    return Sum.State;
  }

private:
  template <typename... T> void mix(T... Words) {
    // NOLINTNEXTLINE(google-readability-casting): one cast serves numbers and pointers
    ((State = rotl((State ^ (uint64_t)Words) * 0x9e3779b97f4a7c15, 29)), ...);
  }

  void add(const MachineInstr &MI) {
    mix(MI.getOpcode(), MI.getFlags(), MI.getDebugLoc().get(), MI.peekDebugInstrNum(),
        MI.getPreInstrSymbol(), MI.getPostInstrSymbol(), MI.getCFIType());
    for (const MachineOperand &Op : MI.operands()) {
      if (Op.isReg())
        mix(Op.getReg().id(), Op.getSubReg(),
            Op.isDef() | Op.isImplicit() << 1 | Op.isKill() << 2 | Op.isDead() << 3 |
                Op.isUndef() << 4 | Op.isEarlyClobber() << 5 | Op.isInternalRead() << 6 |
                Op.isTied() << 7 | (Op.getReg().isPhysical() && Op.isRenamable()) << 8);
      else if (Op.isImm())
        mix(Op.getImm(), Op.getTargetFlags());
      else if (Op.isRegMask())
        mix(Op.getRegMask());
      else
        mix(static_cast<size_t>(hash_value(Op)));
    }
    for (const MachineMemOperand *Access : MI.memoperands())
      mix(Access, Access->getOpaqueValue(), Access->getOffset(), Access->getFlags());
  }

  uint64_t State = 0;
};

class Body {
public:
  Body(const MachineFunction &MF, Scope &Names, raw_ostream &OS)
      : MF(MF), MRI(MF.getRegInfo()), TRI(MF.getSubtarget().getRegisterInfo()),
        TII(MF.getSubtarget().getInstrInfo()), Names(Names), OS(OS) {}

  void print() {
    registers();
    OS << "body: |\n";
    for (const MachineBasicBlock &MBB : MF)
      block(MBB);
    OS << "...\n";
  }

private:
  bool isGone(Register Reg) const { return Reg.isVirtual() && MRI.reg_empty(Reg); }

  /// Whether the code says all that there is to say of `Reg`. A row takes longer to read than an
  /// instruction, and most registers are long gone.
  bool needsNoRow(Register Reg) const {
    if (isGone(Reg))
      return !MRI.isLiveIn(Reg);
    const bool ShowsClass = any_of(MRI.def_operands(Reg), [](const MachineOperand &Op) {
      return Op.getOperandNo() == 0 && !Op.isImplicit();
    });
    return ShowsClass && !MRI.getSimpleHint(Reg);
  }

  void registers() {
    StringRef Lead = "registers:\n";
    for (unsigned Index = 0; Index < MRI.getNumVirtRegs(); ++Index) {
      const Register Reg = Register::index2VirtReg(Index);
      const auto Flags = TRI->getVRegFlagsOfReg(Reg, MF);
      if (!MRI.getVRegName(Reg).empty() || (Flags.empty() && needsNoRow(Reg)))
        continue;
      OS << std::exchange(Lead, "") << "  - { id: " << Index
         << ", class: " << printRegClassOrBank(Reg, MRI, TRI);
      if (const Register Hint = MRI.getSimpleHint(Reg); Hint && !isGone(Hint))
        OS << ", preferred-register: '" << printReg(Hint, TRI) << "'";
      if (!Flags.empty())
        OS << ", flags: [ " << join(Flags, ", ") << " ]";
      OS << " }\n";
    }
  }

  void block(const MachineBasicBlock &MBB) {
    OS << "  ";
    MBB.printName(OS, MachineBasicBlock::PrintNameIr | MachineBasicBlock::PrintNameAttributes,
                  &Names.slots());
    OS << ":\n    successors:";
    for (auto Edge = MBB.succ_begin(); Edge != MBB.succ_end(); ++Edge)
      OS << (Edge == MBB.succ_begin() ? " " : ", ") << printMBBReference(**Edge) << '('
         << format_hex(MBB.getSuccProbability(Edge).getNumerator(), 10) << ')';
    StringRef Lead = "\n    liveins: ";
    for (const auto &LiveIn : MBB.liveins_dbg()) {
      OS << std::exchange(Lead, ", ") << printReg(LiveIn.PhysReg, TRI);
      if (!LiveIn.LaneMask.all())
        OS << ":0x" << PrintLaneMask(LiveIn.LaneMask);
    }
    OS << '\n';
    for (const MachineInstr &MI : MBB.instrs()) {
      OS << "    ";
      instruction(MI);
      if (MI.isBundledWithSucc() != MI.isBundledWithPred())
        OS << (MI.isBundledWithSucc() ? " {" : "\n    }");
      OS << '\n';
    }
  }

  void instruction(const MachineInstr &MI) {
    Typed.reset();
    ShowsTies = MI.hasComplexRegisterTies();
    auto IsResult = [](const MachineOperand &Op) {
      return Op.isReg() && Op.isDef() && !Op.isImplicit();
    };
    const unsigned Results = find_if_not(MI.operands(), IsResult) - MI.operands_begin();
    for (unsigned Index = 0; Index < Results; ++Index) {
      operand(MI, Index, true);
      OS << (Index + 1 < Results ? ", " : " = ");
    }
    for (const auto &[Word, Flag] : FlagWords)
      if (MI.getFlag(Flag))
        OS << Word << ' ';
    OS << TII->getName(MI.getOpcode());
    StringRef Lead = " ";
    auto Next = [&]() -> raw_ostream & { return OS << std::exchange(Lead, ", "); };
    for (unsigned Index = Results; Index < MI.getNumOperands(); ++Index) {
      Next();
      operand(MI, Index, false);
    }
    auto Annotate = [&](StringRef Key, const auto *Thing) {
      if (Thing)
        Next() << Key << ' ' << Names.reference(Thing);
    };
    Annotate("pre-instr-symbol", MI.getPreInstrSymbol());
    Annotate("post-instr-symbol", MI.getPostInstrSymbol());
    Annotate("heap-alloc-marker", MI.getHeapAllocMarker());
    Annotate("pcsections", MI.getPCSections());
    Annotate("mmra", MI.getMMRAMetadata());
    if (MI.getCFIType())
      Next() << "cfi-type " << MI.getCFIType();
    if (MI.peekDebugInstrNum())
      Next() << "debug-instr-number " << MI.peekDebugInstrNum();
    Annotate("debug-location", MI.getDebugLoc().get());
    Lead = " :: ";
    for (const MachineMemOperand *Access : MI.memoperands())
      Access->print(Next(), Names.slots(), SyncScopes, MF.getFunction().getContext(),
                    &MF.getFrameInfo(), TII);
  }

  void operand(const MachineInstr &MI, unsigned Index, bool IsResult) {
    const MachineOperand &Op = MI.getOperand(Index);
    if (Op.isRegMask())
      return mask(Op.getRegMask());
    if (Op.isImm() && MI.isOperandSubregIdx(Index))
      return MachineOperand::printSubRegIdx(OS, Op.getImm(), TRI);
    if (Op.isFI()) {
      // llc's own printer leaves these out, and so loses the tag of an AArch64 stack object.
      MachineOperand::printTargetFlags(OS, Op);
      OS << objectName(MF.getFrameInfo(), Op.getIndex());
    } else if (Op.isMetadata()) {
      OS << Names.reference(Op.getMetadata());
    } else if (Op.isMCSymbol()) {
      MachineOperand::printTargetFlags(OS, Op);
      OS << Names.reference(Op.getMCSymbol());
      MachineOperand::printOperandOffset(OS, Op.getOffset());
    } else {
      const bool IsTied = ShowsTies && Op.isReg() && Op.isUse() && Op.isTied();
      Op.print(OS, Names.slots(), MI.getTypeToPrint(Index, Typed, MRI), Index, !IsResult,
               /*IsStandalone=*/false, ShowsTies, IsTied ? MI.findTiedOperandIdx(Index) : 0, TRI);
    }
  }

  void mask(const uint32_t *Bits) {
    const ArrayRef<const uint32_t *> Named = TRI->getRegMasks();
    if (const auto *Found = find(Named, Bits); Found != Named.end()) {
      OS << StringRef(TRI->getRegMaskNames()[Found - Named.begin()]).lower();
      return;
    }
    ListSeparator Comma(",");
    OS << "CustomRegMask(";
    for (unsigned Reg = 1; Reg < TRI->getNumRegs(); ++Reg)
      if (!MachineOperand::clobbersPhysReg(Bits, Reg))
        OS << Comma << printReg(Reg, TRI);
    OS << ')';
  }

  const MachineFunction &MF;
  const MachineRegisterInfo &MRI;
  const TargetRegisterInfo *TRI;
  const TargetInstrInfo *TII;
  Scope &Names;
  raw_ostream &OS;
  SmallVector<StringRef> SyncScopes;
  SmallBitVector Typed = SmallBitVector(8);
  bool ShowsTies = false;
};

} // namespace mirlathe
