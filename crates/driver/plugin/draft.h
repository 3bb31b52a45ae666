// The new contents of one instruction. All drafts are read before any is written, since each may
// take parts from any instruction as it was.

#pragma once

#include "body.h"
#include "reader.h"

namespace mirlathe {

/// What hangs on an instruction besides its operands and its location.
struct Annotations {
  Annotations() = default;
  explicit Annotations(const MachineInstr &MI)
      : Before(MI.getPreInstrSymbol()), After(MI.getPostInstrSymbol()),
        HeapAlloc(MI.getHeapAllocMarker()), Sections(MI.getPCSections()),
        Relaxations(MI.getMMRAMetadata()), CFIType(MI.getCFIType()) {}

  void write(MachineFunction &MF, MachineInstr &MI) const {
    MI.setPreInstrSymbol(MF, Before);
    MI.setPostInstrSymbol(MF, After);
    MI.setHeapAllocMarker(MF, HeapAlloc);
    MI.setPCSections(MF, Sections);
    MI.setMMRAMetadata(MF, Relaxations);
    MI.setCFIType(MF, CFIType);
  }

  MCSymbol *Before = nullptr, *After = nullptr;
  MDNode *HeapAlloc = nullptr, *Sections = nullptr, *Relaxations = nullptr;
  uint32_t CFIType = 0;
};

struct Draft {
  Draft(MachineInstr *MI, const MCInstrDesc &Description) : MI(MI), Description(&Description) {}

  /// Reads a line of the script, unless its `Verb` is not about an instruction's contents.
  bool read(StringRef Verb, Reader &In) {
    if (Verb == "reg") {
      readRegister(In);
    } else if (Verb == "imm") {
      Operands.push_back(MachineOperand::CreateImm(In.number<int64_t>()));
    } else if (Verb == "label") {
      MachineBasicBlock *MBB = In.block();
      // Its target flags follow, on an immediate.
      const unsigned TargetFlags = In.more() ? In.parsed("").getOperand(0).getTargetFlags() : 0;
      Operands.push_back(MachineOperand::CreateMBB(MBB, TargetFlags));
    } else if (Verb == "operand") {
      Operands.push_back(In.parsed("").getOperand(0));
    } else if (Verb == "operand-of") {
      const MachineInstr *From = In.inst();
      Operands.push_back(In.among(ArrayRef(From->operands_begin(), From->operands_end())));
    } else if (Verb == "memory") {
      Memory.push_back(In.parsed(":: ").memoperands().front());
    } else if (Verb == "memory-of") {
      Memory.push_back(In.among(In.inst()->memoperands()));
    } else if (Verb == "flag") {
      const StringRef Word = In.word();
      const auto *Row = find_if(FlagWords, [&](const auto &Row) { return Row.first == Word; });
      if (Row == std::end(FlagWords))
        In.fail("this LLVM has no such flag");
      Flags |= Row->second;
    } else if (Verb == "location-of") {
      Location = In.inst()->getDebugLoc();
    } else if (Verb == "annotations-of") {
      Notes = Annotations(*In.inst());
    } else if (Verb == "debug-number") {
      DebugNumber = In.number();
    } else {
      return false;
    }
    return true;
  }

  /// An instruction stays the same object, so all that LLVM keeps about it elsewhere follows.
  void write(MachineFunction &MF) const {
    if (MI->isCandidateForAdditionalCallInfo() && !Description->isCall())
      MF.eraseAdditionalCallInfo(MI);
    while (MI->getNumOperands() > 0)
      MI->removeOperand(MI->getNumOperands() - 1);
    MI->setDesc(*Description);
    for (const MachineOperand &Operand : Operands) {
      MI->addOperand(MF, Operand);
      // The allocator has told the prologue what the other calls overwrite.
      if (Operand.isRegMask() && MF.getProperties().hasNoVRegs())
        MF.getRegInfo().addPhysRegsUsedFromRegMask(Operand.getRegMask());
    }
    for (auto [Def, Use] : Ties)
      if (!MI->getOperand(Use).isTied())
        MI->tieOperands(Def, Use);
    uint32_t Others = MI->getFlags();
    for (const auto &Row : FlagWords)
      Others &= ~Row.second;
    MI->setFlags(Others | Flags);
    MI->setMemRefs(MF, Memory);
    MI->setDebugLoc(Location);
    MI->setDebugInstrNum(DebugNumber);
    Notes.write(MF, *MI);
  }

  MachineInstr *MI;
  const MCInstrDesc *Description;
  SmallVector<MachineOperand> Operands;

private:
  /// `reg REGISTER [FLAG]... [sub INDEX] [tied OPERAND]`
  void readRegister(Reader &In) {
    const Register Reg = In.reg();
    const bool Def = In.is("def"), Implicit = In.is("implicit"), Internal = In.is("internal"),
               Dead = In.is("dead"), Killed = In.is("killed"), Undef = In.is("undef"),
               Early = In.is("early-clobber"), Renamable = In.is("renamable"),
               Debug = In.is("debug-use"), HasIndex = In.is("sub");
    const unsigned Index = HasIndex ? In.Target.getSubRegIndex(In.word()) : 0;
    if (HasIndex && (!Index || !Reg.isVirtual()))
      In.fail("the register has no such part");
    if (Def ? Killed : Dead)
      In.fail("only a use can be killed, and only a definition dead");
    if (In.is("tied")) {
      const MachineOperand &Tied = In.among(ArrayRef(Operands));
      if (Def || !Tied.isReg() || !Tied.isDef())
        In.fail("only a use can be tied, and only to a definition");
      Ties.emplace_back(&Tied - Operands.data(), Operands.size());
    }
    Operands.push_back(MachineOperand::CreateReg(Reg, Def, Implicit, Killed, Dead, Undef, Early,
                                                 Index, Debug, Internal,
                                                 Renamable && Reg.isPhysical()));
  }

  SmallVector<std::pair<unsigned, unsigned>> Ties;
  SmallVector<MachineMemOperand *> Memory;
  uint32_t Flags = 0;
  DebugLoc Location;
  Annotations Notes;
  unsigned DebugNumber = 0;
};

/// Later passes break ties by the order of a register's uses, and rewriting an instruction would
/// move its operands to the end.
class UseOrder {
public:
  explicit UseOrder(MachineRegisterInfo &MRI) : MRI(MRI) {}

  void record(Register Reg) {
    if (Registers.insert(Reg))
      for (const MachineOperand &Op : MRI.reg_operands(Reg))
        Ranks.try_emplace(key(Op), Ranks.size());
  }

  /// New operands stay behind the old. LLVM puts a definition first and a use last.
  void restore() {
    for (const Register Reg : Registers) {
      SmallVector<std::pair<unsigned, MachineOperand *>> Order;
      for (MachineOperand &Op : MRI.reg_operands(Reg))
        Order.emplace_back(Ranks.lookup_or(key(Op), Ranks.size() + Order.size()), &Op);
      sort(Order, less_first());
      for (auto [Rank, Op] : reverse(Order))
        if (Op->isDef())
          relink(Op);
      for (auto [Rank, Op] : Order)
        if (Op->isUse())
          relink(Op);
    }
  }

private:
  using Key = std::tuple<const MachineInstr *, unsigned, unsigned>;

  static Key key(const MachineOperand &Op) {
    return {Op.getParent(), Op.getOperandNo(), Op.getReg().id()};
  }

  void relink(MachineOperand *Op) {
    MRI.removeRegOperandFromUseList(Op);
    MRI.addRegOperandToUseList(Op);
  }

  MachineRegisterInfo &MRI;
  SetVector<Register> Registers;
  DenseMap<Key, unsigned> Ranks;
};

} // namespace mirlathe
