// Learns what LLVM's hooks do with an opcode, by building instructions and asking.
//
// A rewrite is recorded only if it came out the same for several values of the immediates, and each
// of its operands can be traced to an old one or is a constant.
#pragma once

#include "machine.h"

#include <functional>
#include <set>
#include <tuple>

enum FactKind : uint16_t { Commute, Fold, StackLoad, StackStore, Move };
enum PartKind : uint16_t { FromOperand, Immediate, Physical, Slot, Mapped, Anything };

struct Fact {
  uint16_t Kind, Opcode, First, Second;
  // A kind and a value for each explicit operand.
  List Parts;
  // The new immediate for each old one.
  List Map;

  auto key() const { return std::tie(Kind, First, Second, Opcode, Parts, Map); }
  bool operator<(const Fact &Other) const { return key() < Other.key(); }
};

using Facts = std::vector<std::set<Fact>>;
using Operands = std::vector<MachineOperand>;

class Prober {
  // One question and its answer.
  struct Trial {
    Operands Before, After;
    unsigned Opcode = 0;
  };
  using Hook = std::function<MachineInstr *(MachineInstr &)>;

  const Machine &On;
  Facts &Found;
  MachineFunction &MF;
  MachineBasicBlock &Block;
  std::map<std::pair<unsigned, unsigned>, Register> Registers;
  int Frame;

  // A register of its own for each class and operand, of the largest sub-class that can have one.
  Register vreg(const TargetRegisterClass *Class, unsigned Index) {
    Register &Reg = Registers[{Class->getID(), Index}];
    if (Reg)
      return Reg;
    const TargetRegisterClass *Best = nullptr;
    for (const TargetRegisterClass *Sub : On.TRI->regclasses())
      if (Sub->isAllocatable() && Class->hasSubClassEq(Sub) &&
          (!Best || Sub->getNumRegs() > Best->getNumRegs()))
        Best = Sub;
    if (Best)
      Reg = MF.getRegInfo().createVirtualRegister(Best);
    else if (Class->getNumRegs())
      Reg = Class->getRegister(0);
    return Reg;
  }

  // Distinct registers, and zero for all else.
  Operands blank(const MCInstrDesc &Desc) {
    Operands Ops;
    for (unsigned I = 0; I < Desc.getNumOperands(); ++I) {
      const TargetRegisterClass *Class = On.operandClass(Desc, I);
      Ops.push_back(Class ? MachineOperand::CreateReg(vreg(Class, I), I < Desc.getNumDefs())
                          : MachineOperand::CreateImm(0));
    }
    return Ops;
  }

  static bool isAddress(const MCInstrDesc &Desc, unsigned I) {
    return Desc.operands().begin()[I].OperandType == MCOI::OPERAND_MEMORY;
  }

  static Operands explicitOperands(const MachineInstr &MI) {
    return Operands(MI.explicit_operands().begin(), MI.explicit_operands().end());
  }

  Trial attempt(const MCInstrDesc &Desc, const Operands &Ops, const Hook &Ask) {
    Trial Result{Ops, {}};
    survives([&] {
      MachineInstr *MI = MF.CreateMachineInstr(Desc, DebugLoc());
      Block.push_back(MI);
      for (const MachineOperand &Op : Ops)
        MI->addOperand(MF, Op);
      if (MachineInstr *New = Ask(*MI)) {
        Result.After = explicitOperands(*New);
        Result.Opcode = New->getOpcode();
      }
    });
    Block.clear();
    return Result;
  }

  // The part for an operand that is always the same.
  static bool constant(const MachineOperand &Op, List &Parts) {
    if (Op.isFI())
      Parts.insert(Parts.end(), {Slot, 0});
    else if (Op.isImm() && isInt<16>(Op.getImm()))
      Parts.insert(Parts.end(), {Immediate, static_cast<uint16_t>(Op.getImm())});
    else if (Op.isReg() && !Op.getReg().isVirtual())
      Parts.insert(Parts.end(), {Physical, static_cast<uint16_t>(Op.getReg().id())});
    else
      return false;
    return true;
  }

  // Explains the answers of `Trials`. `Varied` is the immediate that may be looked up in a map.
  static bool trace(const std::vector<Trial> &Trials, unsigned Varied, List &Parts) {
    const Trial &First = Trials.front();
    auto Always = [&](auto Holds) { return llvm::all_of(Trials, Holds); };
    if (!Always([&](const Trial &T) {
          return T.Opcode == First.Opcode && T.After.size() == First.After.size();
        }))
      return false;
    for (unsigned New = 0; New < First.After.size(); ++New) {
      auto Comes = [&](unsigned Old) {
        return Always([&](const Trial &T) { return T.After[New].isIdenticalTo(T.Before[Old]); });
      };
      unsigned Old = 0;
      while (Old < First.Before.size() && !Comes(Old))
        ++Old;
      bool Fixed = Always([&](auto &T) { return T.After[New].isIdenticalTo(First.After[New]); });
      if (New == Varied && First.After[New].isImm())
        Parts.insert(Parts.end(), {Mapped, static_cast<uint16_t>(New)});
      else if (Old < First.Before.size())
        Parts.insert(Parts.end(), {FromOperand, static_cast<uint16_t>(Old)});
      else if (!Fixed || !constant(First.After[New], Parts))
        return false;
    }
    return true;
  }

  // Records `Shape` if the hook does one thing, whatever the immediates are.
  void rewrite(const MCInstrDesc &Desc, Operands Ops, Fact Shape, const Hook &Ask) {
    std::vector<Trial> Trials;
    for (unsigned Sample = 0; Sample < 4; ++Sample) {
      for (unsigned I = 0; I < Ops.size(); ++I)
        if (Ops[I].isImm())
          Ops[I] = MachineOperand::CreateImm(Sample < 2 ? Sample : Sample == 2 ? I + 2 : I ^ 13);
      Trials.push_back(attempt(Desc, Ops, Ask));
      if (!Trials.back().Opcode)
        return;
    }
    Shape.Opcode = Trials.front().Opcode;
    if (trace(Trials, Absent, Shape.Parts))
      Found[Desc.getOpcode()].insert(Shape);
  }

  // Records what the hook does for each value of the instruction's one immediate.
  void rewriteByValue(const MCInstrDesc &Desc, Operands Ops, unsigned Varied, const Fact &Shape,
                      const Hook &Ask) {
    // An immediate of a target's own type is a condition or a mode, with few values.
    bool Own = Desc.operands().begin()[Varied].OperandType >= MCOI::OPERAND_FIRST_TARGET;
    unsigned Count = Own ? 16 : 256;
    std::map<unsigned, std::vector<Trial>> ByOpcode;
    for (unsigned Value = 0; Value < Count; ++Value) {
      for (unsigned I = 0; I < Ops.size(); ++I)
        if (Ops[I].isImm())
          Ops[I] = MachineOperand::CreateImm(I == Varied ? Value : 1000 + I);
      Trial T = attempt(Desc, Ops, Ask);
      if (T.After.size() == Ops.size() && T.After[Varied].isImm() &&
          isUInt<8>(T.After[Varied].getImm()))
        ByOpcode[T.Opcode].push_back(T);
    }
    for (auto &Group : ByOpcode) {
      Fact New = Shape;
      New.Opcode = Group.first;
      New.Map.assign(Count, Absent);
      unsigned Unchanged = 0;
      for (const Trial &T : Group.second) {
        New.Map[T.Before[Varied].getImm()] = T.After[Varied].getImm();
        Unchanged += T.After[Varied].isIdenticalTo(T.Before[Varied]);
      }
      if (Unchanged == Count)
        New.Map.clear();
      if (trace(Group.second, New.Map.empty() ? Absent : Varied, New.Parts))
        Found[Desc.getOpcode()].insert(New);
    }
  }

  void commutes(const MCInstrDesc &Desc, const Operands &Ops) {
    List Immediates;
    for (unsigned I = 0; I < Ops.size(); ++I)
      if (Ops[I].isImm() && !isAddress(Desc, I))
        Immediates.push_back(I);
    for (uint16_t A = Desc.getNumDefs(); A < Ops.size(); ++A)
      for (uint16_t B = A + 1; B < Ops.size(); ++B) {
        if (!Ops[A].isReg() || !Ops[B].isReg() || isAddress(Desc, A) || isAddress(Desc, B))
          continue;
        Hook Ask = [&](MachineInstr &MI) -> MachineInstr * {
          unsigned X = A, Y = B;
          if (!On.TII->findCommutedOpIndices(MI, X, Y) || std::min(X, Y) != A ||
              std::max(X, Y) != B)
            return nullptr;
          return On.TII->commuteInstruction(MI, false, A, B);
        };
        Fact Shape{Commute, 0, A, B, {}, {}};
        if (Immediates.size() == 1)
          rewriteByValue(Desc, Ops, Immediates[0], Shape, Ask);
        else
          rewrite(Desc, Ops, Shape, Ask);
      }
  }

  void folds(const MCInstrDesc &Desc, Operands Ops) {
    auto Try = [&](uint16_t A, uint16_t B, std::vector<unsigned> Folded) {
      const TargetRegisterClass *Class = MF.getRegInfo().getRegClass(Ops[A].getReg());
      MF.getFrameInfo().setObjectSize(Frame, std::max(On.TRI->getSpillSize(*Class), 1U));
      rewrite(Desc, Ops, {Fold, 0, A, B, {}, {}},
              [&](MachineInstr &MI) { return On.TII->foldMemoryOperand(MI, Folded, Frame); });
    };
    auto Virtual = [&](unsigned I) {
      return I < Ops.size() && Ops[I].isReg() && Ops[I].getReg().isVirtual();
    };
    for (unsigned I = 0; I < Ops.size(); ++I)
      if (Virtual(I))
        Try(I, I, {I});
    // The first two operands can be one register: a result and its tied input, or two inputs.
    if (!Virtual(0) || !Virtual(1) || On.operandClass(Desc, 0) != On.operandClass(Desc, 1))
      return;
    Ops[1] = MachineOperand::CreateReg(Ops[0].getReg(), Ops[1].isDef());
    if (Desc.getOperandConstraint(1, MCOI::TIED_TO) == 0)
      Try(0, 1, {0});
    else if (Ops[0].isUse())
      Try(0, 1, {0, 1});
  }

  // Records `Ops` as a pattern in which only the operands `First` and `Second` are free.
  void pattern(Fact Shape, const Operands &Ops, Register Second = Register()) {
    for (unsigned I = 0; I < Ops.size(); ++I) {
      const MachineOperand &Op = Ops[I];
      if (I == Shape.First && !Op.getSubReg())
        Shape.Parts.insert(Shape.Parts.end(), {FromOperand, Shape.First});
      else if (Second && Op.isReg() && Op.getReg() == Second)
        Shape.Parts.insert(Shape.Parts.end(), {FromOperand, Shape.Second});
      else if (Shape.Kind != Move && Op.isReg() && Op.getReg().isPhysical())
        Shape.Parts.insert(Shape.Parts.end(), {Anything, 0});
      else if (!constant(Op, Shape.Parts))
        return;
    }
    Found[Shape.Opcode].insert(Shape);
  }

  void stackAccess(unsigned Opcode, const Operands &Ops, bool Store, Register Reg, unsigned Size) {
    auto Value = llvm::find_if(Ops, [&](auto &Op) { return Op.isReg() && Op.getReg() == Reg; });
    uint16_t Kind = Store ? StackStore : StackLoad;
    if (Value == Ops.end() || llvm::none_of(Ops, [](auto &Op) { return Op.isFI(); }) ||
        llvm::any_of(Found[Opcode], [&](const Fact &Old) { return Old.Kind == Kind; }))
      return;
    pattern({Kind, narrow(Opcode), narrow(Value - Ops.begin()), narrow(Size), {}, {}}, Ops);
  }

  void stackAccesses(const MCInstrDesc &Desc, const Operands &Blank) {
    for (unsigned At = Desc.getNumDefs(); At < Blank.size(); ++At) {
      Operands Ops = Blank;
      Ops[At] = MachineOperand::CreateFI(Frame);
      // An x86 address goes on with a scale of one, and no index or segment.
      for (unsigned I = At + 1; I < Ops.size() && isAddress(Desc, I); ++I)
        if (Ops[I].isReg())
          Ops[I] = MachineOperand::CreateReg(0, false);
        else if (I == At + 1 && I + 1 < Ops.size() && isAddress(Desc, I + 1))
          Ops[I] = MachineOperand::CreateImm(1);
      std::pair<Register, unsigned> Access;
      attempt(Desc, Ops, [&](MachineInstr &MI) {
        Access = On.stackAccess(MI, Desc.mayStore());
        return nullptr;
      });
      if (Access.first)
        stackAccess(Desc.getOpcode(), Ops, Desc.mayStore(), Access.first, Access.second);
    }
  }

  // The register allocator's own spill code, where that is one instruction.
  void spills(const TargetRegisterClass *Class, bool Store) {
    survives([&] {
      Register Reg = MF.getRegInfo().createVirtualRegister(Class);
      int Own = MF.getFrameInfo().CreateSpillStackObject(On.TRI->getSpillSize(*Class),
                                                         On.TRI->getSpillAlign(*Class));
      On.spill(Block, Store, Reg, Own, Class);
      if (Block.size() == 1 && (Store ? Block.front().mayStore() : Block.front().mayLoad()))
        stackAccess(Block.front().getOpcode(), explicitOperands(Block.front()), Store, Reg, 0);
    });
    Block.clear();
  }

  // Each input is tried as the source, the others being that register too, or a constant one.
  void moves(const MCInstrDesc &Desc, const Operands &Blank) {
    for (uint16_t From = 1; From < Blank.size(); ++From)
      for (bool Zero : {false, true}) {
        if (!Blank[From].isReg() || !Blank[From].getReg().isVirtual())
          continue;
        Operands Ops = Blank;
        Register Source = Ops[From].getReg();
        for (unsigned I = 1; I < Ops.size(); ++I)
          if (I != From && Ops[I].isReg())
            Ops[I] = MachineOperand::CreateReg(Zero ? constantIn(Desc, I) : Source, false);
        bool Copies = false;
        attempt(Desc, Ops, [&](MachineInstr &MI) {
          auto Pair = On.TII->isCopyInstr(MI);
          Copies = Pair && Pair->Source == &MI.getOperand(From);
          return nullptr;
        });
        if (Copies && llvm::none_of(Ops, [](auto &Op) { return Op.isReg() && !Op.getReg(); }))
          pattern({Move, narrow(Desc.getOpcode()), 0, From, {}, {}}, Ops, Source);
      }
  }

  Register constantIn(const MCInstrDesc &Desc, unsigned Index) const {
    for (MCPhysReg Reg : *On.operandClass(Desc, Index))
      if (On.TRI->isConstantPhysReg(Reg))
        return Reg;
    return Register();
  }

  void opcode(const MCInstrDesc &Desc) {
    Operands Ops = blank(Desc);
    if (Desc.isVariadic() ||
        llvm::any_of(seq(0U, Desc.getNumDefs()), [&](unsigned I) { return !Ops[I].isReg(); }))
      return;
    if (Desc.isCommutable())
      commutes(Desc, Ops);
    if (Desc.mayLoad() != Desc.mayStore())
      stackAccesses(Desc, Ops);
    if (Desc.mayLoad() || Desc.mayStore())
      return;
    // Some folds are made only where size matters more than speed.
    MF.getFunction().addFnAttr(Attribute::OptimizeForSize);
    folds(Desc, Ops);
    MF.getFunction().removeFnAttr(Attribute::OptimizeForSize);
    if (Desc.getNumDefs() == 1 && Ops.size() <= 4)
      moves(Desc, Ops);
  }

public:
  Prober(const Machine &On, Facts &Found)
      : On(On), Found(Found), MF(On.function([](Function &) {})), Block(MF.front()),
        Frame(MF.getFrameInfo().CreateSpillStackObject(8, Align(64))) {}

  void run() {
    for (unsigned Id = TargetOpcode::GENERIC_OP_END + 1; Id < On.TII->getNumOpcodes(); ++Id)
      opcode(On.TII->get(Id));
    for (const TargetRegisterClass *Class : On.TRI->regclasses())
      for (bool Store : {false, true})
        if (Class->isAllocatable() && On.TRI->getSpillSize(*Class))
          spills(Class, Store);
  }
};
