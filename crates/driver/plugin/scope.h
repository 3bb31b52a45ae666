// What one function's MIR refers to: globals, metadata and symbols, and the IR that declares them.
//
// LLVM's own printer numbers the whole module anew for each function that it prints, which takes
// time in the square of the file's size. Here each function gets a module of its own, without debug
// information, and its numbers stay the same from pass to pass.

#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/MIRPrinter.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/MC/MCSymbol.h"
#include "llvm/Target/TargetMachine.h"

#include <optional>

namespace mirlathe {
using namespace llvm;

class Scope {
public:
  explicit Scope(MachineFunction &MF) : F(MF.getFunction()), TM(MF.getTarget()) {
    Globals.insert(&F);
  }

  /// Takes in all that `MF` refers to. Unnamed globals have names until `close`.
  void open(const MachineFunction &MF) {
    hash_code Now = hash_value(0);
    for (const Instruction &I : instructions(F))
      Now = hash_combine(Now, hash_combine_range(I.value_op_begin(), I.value_op_end()));
    if (std::exchange(IRHash, Now) != Now) {
      Excerpt.clear();
      if (F.hasPersonalityFn())
        addGlobals(F.getPersonalityFn());
      for (const Instruction &I : instructions(F))
        for (const Value *Operand : I.operand_values())
          addGlobals(Operand);
    }
    const size_t Known = Globals.size() + Nodes.size();
    for (const MachineBasicBlock &MBB : MF)
      for (const MachineInstr &MI : MBB.instrs())
        add(MI);
    if (Excerpt.empty() || Known != Globals.size() + Nodes.size()) {
      Excerpt.clear();
      Numbered = std::make_unique<Module>("", F.getContext());
      listNodes(*Numbered);
      Slots = std::make_unique<ModuleSlotTracker>(Numbered.get());
      Slots->incorporateFunction(F);
    }
    for (auto [Index, Global] : enumerate(Globals))
      if (!Global->hasName()) {
        Global->setName("mirlathe.unnamed." + Twine(Index));
        Named.push_back(Global);
      }
  }

  void close() {
    for (GlobalValue *Global : std::exchange(Named, {}))
      Global->setName("");
  }

  ModuleSlotTracker &slots() { return *Slots; }

  /// Debug information and annotations are only told apart: each node is an empty one in the IR.
  std::string reference(const MDNode *Node) {
    std::string Text;
    raw_string_ostream OS(Text);
    if (isa<DIExpression>(Node))
      Node->printAsOperand(OS);
    else
      OS << '!' << FirstOpaque + Opaque.try_emplace(Node, Opaque.size()).first->second;
    return Text;
  }

  /// In an object file, temporary symbols have no names.
  std::string reference(const MCSymbol *Symbol) {
    const unsigned Number = Symbols.try_emplace(Symbol, Symbols.size()).first->second;
    std::string Text;
    raw_string_ostream OS(Text);
    if (Symbol->getName().empty())
      OS << "<mcsymbol .Lunnamed" << Number << '>';
    else
      MachineOperand::printSymbol(OS, const_cast<MCSymbol &>(*Symbol));
    return Text;
  }

  /// The IR document for all that has been printed, unless it is that of the last call.
  std::optional<std::string> changedIR() {
    if (!Excerpt.empty() && OpaqueSent == Opaque.size())
      return std::nullopt;
    if (Excerpt.empty())
      Excerpt = printExcerpt();
    OpaqueSent = Opaque.size();
    std::string Text = Excerpt;
    for (unsigned Index = 0; Index < OpaqueSent; ++Index)
      Text += "  !" + std::to_string(FirstOpaque + Index) + " = distinct !{}\n";
    return Text + "...\n";
  }

private:
  static constexpr unsigned FirstOpaque = 100000000;

  void addGlobals(const Value *Root) {
    SmallVector<const Value *> Pending{Root};
    SmallPtrSet<const Value *, 8> Seen;
    while (!Pending.empty()) {
      const auto *C = dyn_cast_or_null<Constant>(Pending.pop_back_val());
      if (!C || !Seen.insert(C).second)
        continue;
      if (const auto *Global = dyn_cast<GlobalValue>(C))
        Globals.insert(const_cast<GlobalValue *>(Global));
      if (const auto *Address = dyn_cast<BlockAddress>(C))
        Pending.push_back(Address->getFunction());
      else if (!isa<GlobalObject>(C))
        append_range(Pending, C->operand_values());
    }
  }

  void add(const MachineInstr &MI) {
    for (const MachineOperand &Operand : MI.operands())
      if (Operand.isGlobal())
        addGlobals(Operand.getGlobal());
    for (const MachineMemOperand *Access : MI.memoperands()) {
      if (isa_and_nonnull<Constant>(Access->getValue()))
        addGlobals(Access->getValue());
      const AAMDNodes Alias = Access->getAAInfo();
      for (const MDNode *Node : std::initializer_list<const MDNode *>{
               Alias.TBAA, Alias.Scope, Alias.NoAlias, Access->getRanges(),
#if LLVM_VERSION_MAJOR >= 22
               Alias.NoAliasAddrSpace
#endif
           })
        if (Node)
          Nodes.insert(const_cast<MDNode *>(Node));
    }
  }

  /// The first named metadata of a module is numbered first, so both modules agree on these.
  void listNodes(Module &M) const {
    NamedMDNode *List = M.getOrInsertNamedMetadata("mirlathe.memory");
    for (MDNode *Node : Nodes)
      List->addOperand(Node);
  }

  static void declare(Module &M, GlobalValue &Global) {
    const auto Linkage = Global.hasExternalWeakLinkage() ? GlobalValue::ExternalWeakLinkage
                                                         : GlobalValue::ExternalLinkage;
    const unsigned Space = Global.getAddressSpace();
    GlobalValue *Copy = nullptr;
    if (auto *Alias = dyn_cast<GlobalAlias>(&Global)) {
      Copy = GlobalAlias::create(Alias->getValueType(), Space, Linkage, Alias->getName(),
                                 Alias->getAliasee(), &M);
    } else if (auto *Variable = dyn_cast<GlobalVariable>(&Global)) {
      auto *New =
          new GlobalVariable(M, Variable->getValueType(), Variable->isConstant(), Linkage, nullptr,
                             Variable->getName(), nullptr, Variable->getThreadLocalMode(), Space);
      New->setAlignment(Variable->getAlign());
      Copy = New;
    } else if (auto *Type = dyn_cast<FunctionType>(Global.getValueType())) {
      Function *New = Function::Create(Type, Linkage, Space, Global.getName(), &M);
      if (const auto *Callee = dyn_cast<Function>(&Global)) {
        New->setAttributes(Callee->getAttributes());
        New->setCallingConv(Callee->getCallingConv());
      }
      Copy = New;
    }
    if (Copy) {
      Copy->setDSOLocal(Global.isDSOLocal());
      Copy->setUnnamedAddr(Global.getUnnamedAddr());
    }
  }

  /// The copy keeps the original's constants and globals, which print by their names.
  void define(Function &Copy) const {
    static constexpr unsigned Kept[] = {LLVMContext::MD_tbaa,           LLVMContext::MD_alias_scope,
                                        LLVMContext::MD_noalias,        LLVMContext::MD_range,
                                        LLVMContext::MD_nonnull,        LLVMContext::MD_noundef,
                                        LLVMContext::MD_invariant_load, LLVMContext::MD_align,
                                        LLVMContext::MD_dereferenceable};
    Copy.setLinkage(F.getLinkage());
    if (F.hasPersonalityFn())
      Copy.setPersonalityFn(F.getPersonalityFn());
    for (auto [Key, Default] : {std::pair("target-cpu", TM.getTargetCPU()),
                                std::pair("target-features", TM.getTargetFeatureString())})
      if (!Copy.hasFnAttribute(Key) && !Default.empty())
        Copy.addFnAttr(Key, Default);
    DenseMap<const Value *, Value *> Copies;
    for (auto [Old, New] : zip(F.args(), Copy.args())) {
      New.setName(Old.getName());
      Copies[&Old] = &New;
    }
    for (const BasicBlock &Block : F) {
      BasicBlock *NewBlock = BasicBlock::Create(F.getContext(), Block.getName(), &Copy);
      Copies[&Block] = NewBlock;
      for (const Instruction &I : Block) {
        Instruction *New = I.clone();
        New->insertInto(NewBlock, NewBlock->end());
        New->setName(I.getName());
        New->dropUnknownNonDebugMetadata(Kept);
        New->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
        New->setDebugLoc({});
        Copies[&I] = New;
      }
    }
    for (Instruction &I : instructions(Copy)) {
      for (Use &Operand : I.operands())
        if (Value *New = Copies.lookup(Operand))
          Operand.set(New);
      if (auto *Phi = dyn_cast<PHINode>(&I))
        for (unsigned Index = 0; Index < Phi->getNumIncomingValues(); ++Index)
          Phi->setIncomingBlock(Index, cast<BasicBlock>(Copies[Phi->getIncomingBlock(Index)]));
    }
  }

  /// The copy is gone before LLVM goes on, which could otherwise see its uses of globals.
  std::string printExcerpt() const {
    LLVMContext &Context = F.getContext();
    const bool Discards = Context.shouldDiscardValueNames();
    Context.setDiscardValueNames(false);
    Module M("", Context);
    M.setTargetTriple(TM.getTargetTriple());
    M.setDataLayout(F.getDataLayout());
    listNodes(M);
    // These change what the prologue must do.
    for (const char *Key : {"override-stack-alignment", "target-abi"})
      if (Metadata *Flag = F.getParent()->getModuleFlag(Key))
        M.addModuleFlag(Module::Error, Key, Flag);
    for (GlobalValue *Global : Globals)
      declare(M, *Global);
    define(*M.begin());
    Context.setDiscardValueNames(Discards);
    std::string Text;
    raw_string_ostream OS(Text);
    printMIR(OS, M);
    Text.resize(Text.rfind("...\n"));
    return Text;
  }

  Function &F;
  const TargetMachine &TM;
  SetVector<GlobalValue *> Globals;
  SetVector<MDNode *> Nodes;
  DenseMap<const MDNode *, unsigned> Opaque;
  DenseMap<const MCSymbol *, unsigned> Symbols;
  SmallVector<GlobalValue *> Named;
  std::unique_ptr<Module> Numbered;
  std::unique_ptr<ModuleSlotTracker> Slots;
  hash_code IRHash = hash_value(1);
  std::string Excerpt;
  unsigned OpaqueSent = 0;
};

} // namespace mirlathe
