// Turns the words of an edit script into the things of one function that they name.

#pragma once

#include "channel.h"
#include "header.h"

#include "llvm/AsmParser/SlotMapping.h"
#include "llvm/CodeGen/MIRParser/MIParser.h"
#include "llvm/Support/SourceMgr.h"

namespace mirlathe {

/// Instructions are numbered in the order of the MIR that was sent, and all else as there. What the
/// script makes gets the number that the script gives it.
class Reader {
public:
  Reader(MachineFunction &MF, Scope &Names, PerTargetMIParsingState &Target, const Channel &Peer)
      : Target(Target), State(MF, Sources, Slots, Target), MF(MF), Names(Names), Peer(Peer) {
    for (MachineBasicBlock &MBB : MF) {
      Blocks[MBB.getNumber()] = &MBB;
      for (MachineInstr &MI : MBB.instrs())
        Insts.push_back(&MI);
    }
    const MachineFrameInfo &Frame = MF.getFrameInfo();
    for (int Index = Frame.getObjectIndexBegin(); Index < 0; ++Index)
      State.FixedStackObjectSlots[Index - Frame.getObjectIndexBegin()] = Index;
    for (int Index = 0; Index < Frame.getObjectIndexEnd(); ++Index)
      State.StackObjectSlots[Index] = Index;
    for (unsigned Index = 0; Index < MF.getConstantPool()->getConstants().size(); ++Index)
      State.ConstantPoolSlots[Index] = Index;
    if (const MachineJumpTableInfo *Jumps = MF.getJumpTableInfo())
      for (unsigned Index = 0; Index < Jumps->getJumpTables().size(); ++Index)
        State.JumpTableSlots[Index] = Index;
    for (unsigned Index = 0; Index < MF.getRegInfo().getNumVirtRegs(); ++Index)
      Virtuals[Index] = Register::index2VirtReg(Index);
  }

  void begin(StringRef NewLine) { Line = Rest = NewLine; }
  bool more() const { return !Rest.empty(); }

  [[noreturn]] void fail(const Twine &Cause) const {
    Peer.fail("cannot apply an edit to `" + MF.getName() + "`: " + Cause + ", in `" + Line + "`");
  }

  StringRef word() {
    StringRef Word;
    std::tie(Word, Rest) = Rest.split(' ');
    return Word;
  }

  /// Takes the next word if it is `Word`.
  bool is(StringRef Word) { return Rest.split(' ').first == Word && word() == Word; }

  template <typename T = unsigned> T number() {
    T Number = 0;
    if (word().getAsInteger(10, Number))
      fail("a number is missing");
    return Number;
  }

  template <typename Map> auto known(const Map &Things, unsigned Number) const {
    const auto Found = Things.find(Number);
    if (Found == Things.end())
      fail("nothing has the number " + Twine(Number));
    return Found->second;
  }

  MachineBasicBlock *block() { return known(Blocks, number()); }

  MachineInstr *inst() {
    const unsigned Number = number();
    if (Number >= Insts.size())
      fail("there is no such instruction");
    return Insts[Number];
  }

  /// One of an instruction's operands or memory operands.
  template <typename T> const T &among(ArrayRef<T> Things) {
    const unsigned Index = number();
    if (Index >= Things.size())
      fail("there is no such operand");
    return Things[Index];
  }

  Register reg() {
    Register Reg;
    if (Rest.consume_front("%"))
      return known(Virtuals, number());
    if (Target.getRegisterByName(word(), Reg))
      fail("the target has no such register");
    return Reg;
  }

  /// An instruction, in no block, with the rest of the line behind `Lead` as LLVM's parser reads
  /// it.
  const MachineInstr &parsed(StringRef Lead) {
    if (!Scratch) {
      ModuleSlotTracker::MachineMDNodeListType Nodes;
      Names.slots().collectMDNodes(Nodes, 0, ~0U);
      for (auto [Number, Node] : Nodes)
        Slots.MetadataNodes[Number].reset(const_cast<MDNode *>(Node));
      Sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(""), SMLoc());
      State.MBBSlots[0] = Scratch = MF.CreateMachineBasicBlock();
    }
    Scratch->clear();
    nameTypes();
    SMDiagnostic Error;
    const std::string Text = ("bb.0:\nsuccessors:\nKILL " + Lead + Rest + "\n").str();
    if (parseMachineInstructions(State, Text, Error))
      fail(Error.getMessage());
    if (Scratch->size() != 1 ||
        Scratch->back().getNumOperands() + Scratch->back().getNumMemOperands() != 1)
      fail("this is not one operand");
    return Scratch->back();
  }

  ~Reader() {
    if (Scratch)
      MF.deleteMachineBasicBlock(Scratch);
  }

private:
  /// A constant address may name structs. To list all of the module's would take a walk through it.
  void nameTypes() {
    for (StringRef Name : drop_begin(split(Rest, '%'))) {
      Name = Name.consume_front("\"") ? Name.split('"').first
                                      : Name.take_front(Name.find_first_of(" ,)]}>"));
      if (StructType *Type = StructType::getTypeByName(MF.getFunction().getContext(), Name))
        Slots.NamedTypes[Name] = Type;
    }
  }

  SourceMgr Sources;
  SlotMapping Slots;

public:
  PerTargetMIParsingState &Target;
  PerFunctionMIParsingState State;
  std::vector<MachineInstr *> Insts;
  DenseMap<unsigned, MachineBasicBlock *> Blocks;
  DenseMap<unsigned, Register> Virtuals;

private:
  MachineFunction &MF;
  Scope &Names;
  const Channel &Peer;
  MachineBasicBlock *Scratch = nullptr;
  StringRef Line, Rest;
};

} // namespace mirlathe
