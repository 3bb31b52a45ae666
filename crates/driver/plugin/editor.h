// Applies an edit script, which `src/plugin/script.rs` writes and describes.

#pragma once

#include "draft.h"

namespace mirlathe {

class Editor {
public:
  Editor(MachineFunction &MF, Reader &In)
      : MF(MF), MRI(MF.getRegInfo()), Frame(MF.getFrameInfo()), In(In) {}

  void apply(StringRef Script) {
    for (const StringRef Line : split(Script.rtrim('\n'), '\n')) {
      In.begin(Line);
      const StringRef Verb = In.word();
      if ((Drafts.empty() || !Drafts.back().read(Verb, In)) && !code(Verb) && !blocks(Verb) &&
          !tables(Verb))
        In.fail("the edit is not known");
    }
    UseOrder Order(MRI);
    for (const Draft &One : Drafts)
      for (const MachineOperand &Operand : One.Operands)
        if (Operand.isReg())
          Order.record(Operand.getReg());
    // A bundle answers for its members, and would hide which of them is the call.
    for (MachineBasicBlock *MBB : concat<MachineBasicBlock *>(Refilled, Doomed))
      for (MachineInstr &MI : MBB->instrs()) {
        MI.clearFlags(MachineInstr::BundledPred | MachineInstr::BundledSucc);
        Loose.insert(&MI);
      }
    for (const Draft &One : Drafts)
      One.write(MF);
    place();
    Order.restore();
    if (MF.getProperties().hasNoVRegs())
      MRI.clearVirtRegs();
  }

private:
  bool code(StringRef Verb) {
    if (Verb == "inst") {
      const unsigned Number = In.number();
      unsigned Opcode = 0;
      if (In.Target.parseInstrName(In.word(), Opcode))
        In.fail("the target has no such opcode");
      const MCInstrDesc &Description = MF.getSubtarget().getInstrInfo()->get(Opcode);
      if (Number >= In.Insts.size())
        In.Insts.push_back(MF.CreateMachineInstr(Description, {}, /*NoImplicit=*/true));
      Drafts.emplace_back(In.Insts[std::min<size_t>(Number, In.Insts.size() - 1)], Description);
    } else if (Verb == "code") {
      MachineBasicBlock *MBB = Refilled.emplace_back(In.block());
      while (In.more()) {
        const bool IsBundled = In.is("+");
        Places.push_back({MBB, In.inst(), IsBundled});
      }
    } else {
      return false;
    }
    return true;
  }

  bool blocks(StringRef Verb) {
    if (Verb == "block") {
      MF.push_back(In.Blocks[In.number()] = MF.CreateMachineBasicBlock());
    } else if (Verb == "remove-block") {
      Doomed.push_back(In.block());
    } else if (Verb == "layout") {
      while (In.more())
        if (MachineBasicBlock *MBB = In.block(); MBB != &MF.back())
          MF.splice(MF.end(), MBB);
    } else if (Verb == "attributes") {
      MachineBasicBlock *MBB = In.block();
      MBB->setAlignment(alignment());
      MBB->setCallFrameSize(In.number());
    } else if (Verb == "successors") {
      MachineBasicBlock *MBB = In.block();
      const bool Weighs = MBB->hasSuccessorProbabilities() || MBB->succ_empty();
      isolate(MBB);
      while (In.more()) {
        MachineBasicBlock *Next = In.block();
        const auto Weight =
            In.is("?") ? BranchProbability::getUnknown() : BranchProbability::getRaw(In.number());
        Weighs ? MBB->addSuccessor(Next, Weight) : MBB->addSuccessorWithoutProb(Next);
      }
      MBB->normalizeSuccProbs();
    } else if (Verb == "live-ins") {
      MachineBasicBlock *MBB = In.block();
      MBB->clearLiveIns();
      while (In.more()) {
        const Register Reg = In.reg();
        MBB->addLiveIn(Reg.asMCReg(), LaneBitmask(In.number<uint64_t>()));
      }
    } else if (Verb == "jump-table") {
      const unsigned Index = In.known(In.State.JumpTableSlots, In.number());
      // LLVM can only replace all entries for one block at once.
      auto &Table =
          const_cast<MachineJumpTableEntry &>(MF.getJumpTableInfo()->getJumpTables()[Index]);
      for (Table.MBBs.clear(); In.more();)
        Table.MBBs.push_back(In.block());
    } else {
      return false;
    }
    return true;
  }

  bool tables(StringRef Verb) {
    if (Verb == "vreg" || Verb == "class") {
      const unsigned Number = In.number();
      const TargetRegisterClass *Class = In.Target.getRegClass(In.word());
      if (!Class)
        In.fail("the target has no such class");
      if (Verb == "vreg")
        In.Virtuals[Number] = MRI.createVirtualRegister(Class);
      else
        MRI.setRegClass(In.known(In.Virtuals, Number), Class);
    } else if (Verb == "hint") {
      const Register Reg = In.reg();
      MRI.setSimpleHint(Reg, In.reg());
    } else if (Verb == "function-live-in") {
      const Register Reg = In.reg();
      MRI.addLiveIn(Reg.asMCReg(), In.reg());
    } else if (Verb == "object") {
      const unsigned Number = In.number();
      const auto Size = In.number<uint64_t>();
      const Align Alignment = alignment();
      const bool IsSpillSlot = In.word() == "spill-slot";
      In.State.StackObjectSlots[Number] =
          Frame.CreateStackObject(Size, Alignment, IsSpillSlot, nullptr, stackID());
    } else if (Verb == "spills") {
      const Register Reg = In.reg();
      spill(Reg, In.known(In.State.StackObjectSlots, In.number()));
    } else if (Verb == "resize-object") {
      const int Index = In.known(In.State.StackObjectSlots, In.number());
      Frame.setObjectSize(Index, In.number<int64_t>());
      Frame.setObjectAlignment(Index, alignment());
    } else if (Verb == "remove-object") {
      Frame.RemoveStackObject(In.known(In.State.StackObjectSlots, In.number()));
    } else if (Verb == "has-calls") {
      Frame.setHasCalls(true);
      Frame.setAdjustsStack(true);
    } else if (Verb == "set" || Verb == "clear") {
      const Property Which = property();
      Verb == "set" ? MF.getProperties().set(Which) : MF.getProperties().reset(Which);
    } else {
      return false;
    }
    return true;
  }

  using Property = MachineFunctionProperties::Property;

  Property property() {
    for (auto [Key, Which] :
         {std::pair("isSSA", Property::IsSSA), std::pair("noPhis", Property::NoPHIs),
          std::pair("noVRegs", Property::NoVRegs),
          std::pair("tracksRegLiveness", Property::TracksLiveness)})
      if (In.is(Key))
        return Which;
    In.fail("the property is not known");
  }

  uint8_t stackID() {
    TargetStackID::Value ID = TargetStackID::Default;
    yaml::Input Word(In.word());
    yaml::EmptyContext None;
    if (Word.setCurrentDocument())
      yamlize(Word, ID, /*Required=*/true, None);
    if (Word.error())
      In.fail("the stack is not known");
    return ID;
  }

  /// Makes a spill only for what the target notes of it.
  void spill(Register Reg, int Slot) {
    const TargetRegisterInfo *TRI = MF.getSubtarget().getRegisterInfo();
    MachineBasicBlock &Entry = MF.front();
    MF.getSubtarget().getInstrInfo()->storeRegToStackSlot(Entry, Entry.begin(), Reg, false, Slot,
                                                          TRI->getMinimalPhysRegClass(Reg),
#if LLVM_VERSION_MAJOR < 22
                                                          TRI,
#endif
                                                          Register());
    Entry.front().eraseFromParent();
  }

  Align alignment() {
    const auto Bytes = In.number<uint64_t>();
    if (!isPowerOf2_64(Bytes))
      In.fail("the alignment is no power of two");
    return Align(Bytes);
  }

  static void isolate(MachineBasicBlock *MBB) {
    while (!MBB->succ_empty())
      MBB->removeSuccessor(std::prev(MBB->succ_end()));
  }

  /// Fills the blocks anew, and deletes what is left over.
  void place() {
    for (const Place &One : Places) {
      if (Loose.erase(One.MI))
        One.MBB->splice(One.MBB->end(), One.MI->getParent(), One.MI);
      else
        One.MBB->push_back(One.MI);
    }
    for (MachineInstr *MI : In.Insts)
      if (Loose.contains(MI)) {
        if (MI->isCandidateForAdditionalCallInfo())
          MF.eraseAdditionalCallInfo(MI);
        MI->eraseFromParent();
      }
    for (const Place &One : Places)
      if (One.IsBundled)
        One.MI->bundleWithPred();
    for_each(Doomed, isolate);
    for (MachineBasicBlock *MBB : Doomed)
      MBB->eraseFromParent();
  }

  struct Place {
    MachineBasicBlock *MBB;
    MachineInstr *MI;
    bool IsBundled;
  };

  MachineFunction &MF;
  MachineRegisterInfo &MRI;
  MachineFrameInfo &Frame;
  Reader &In;
  std::vector<Draft> Drafts;
  std::vector<Place> Places;
  SmallVector<MachineBasicBlock *> Refilled, Doomed;
  DenseSet<MachineInstr *> Loose;
};

} // namespace mirlathe
