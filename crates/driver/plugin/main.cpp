// mirlathe's plug-in for clang and llc. At the points of the pipeline that mirlathe asks for, it
// sends a function as MIR and applies the edits that come back. It decides nothing itself.
//
// The plan has a line for each wish. A pass is named as `-stop-after` takes it, with its instance.
//   edit PLACES   send each function, and wait for edits
//   keep PLACES   send each function as llc would print it, and the IR at the end
//   remove PASS   leave each run of the pass out
//   bypass PASS   the same for each function to which an edit has given its registers
//   watch         after every machine pass, send each function that changed
// A place is `before=PASS,N` or `after=PASS,N`. Of several, with `|` between, the earliest counts.

#include "editor.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/PassInfo.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

#include <fcntl.h>

namespace mirlathe {
namespace {

enum class Task : uint8_t { Edit, Keep, Watch };

/// Stands for one of LLVM's passes, and runs it on the functions that are not `Spared`.
class Bypass : public FunctionPass {
public:
  Bypass(Pass *Wrapped, const DenseSet<const Function *> &Spared)
      : FunctionPass(*static_cast<char *>(const_cast<void *>(Wrapped->getPassID()))),
        Inner(static_cast<FunctionPass *>(Wrapped)), Spared(Spared) {}

  StringRef getPassName() const override { return Inner->getPassName(); }
  void getAnalysisUsage(AnalysisUsage &Usage) const override { Inner->getAnalysisUsage(Usage); }
  bool doInitialization(Module &M) override { return Inner->doInitialization(M); }
  bool doFinalization(Module &M) override { return Inner->doFinalization(M); }
  void releaseMemory() override { Inner->releaseMemory(); }

  bool runOnFunction(Function &F) override {
    if (Spared.contains(&F))
      return false;
    PMDataManager &Manager = getResolver()->getPMDataManager();
    if (!Inner->getResolver())
      Inner->setResolver(new AnalysisResolver(Manager));
    Inner->getResolver()->clearAnalysisImpls();
    Manager.initializeAnalysisImpl(Inner.get());
    return Inner->runOnFunction(F);
  }

private:
  std::unique_ptr<FunctionPass> Inner;
  const DenseSet<const Function *> &Spared;
};

/// One run of the code generator. It stands in for the pass manager while the pipeline is built.
class Session : public ImmutablePass, public legacy::PassManagerBase {
public:
  static inline char ID = 0;

  Session(int Socket, legacy::PassManagerBase &Passes)
      : ImmutablePass(ID), Peer(Socket), Passes(Passes) {
    Peer.send("hello", 0, 0, "");
    const std::string Text = Peer.receive("plan");
    for (const StringRef Line : split(Text, '\n'))
      Plan.push_back(Line.str());
  }

  StringRef getPassName() const override { return "mirlathe's session"; }

  void add(Pass *New) override {
    const PassInfo *Info = Pass::lookupPassInfo(New->getPassID());
    const StringRef Argument = Info ? Info->getPassArgument() : "";
    const std::string Name = (Argument.empty() ? New->getPassName() : Argument).str();
    const std::string Run = Name + "," + text(Instances[Name]++);
    const bool IsImmutable = New->getAsImmutablePass() != nullptr;
    HasCode = HasCode || (!IsImmutable && isMachinePass(*New));
    addHooks("before=" + Run);
    if (is_contained(Plan, "remove " + Name)) {
      delete New;
    } else {
      Passes.add(is_contained(Plan, "bypass " + Name) ? new Bypass(New, Allocated) : New);
      if (HasCode && !IsImmutable && is_contained(Plan, "watch")) {
        addHook(Task::Watch, Watched++);
        Pipeline += "pass " + Run + "\n";
      }
    }
    addHooks("after=" + Run);
  }

  bool doInitialization(Module &) override {
    Peer.send("pipeline", 0, 0, Pipeline);
    return false;
  }

  bool doFinalization(Module &M) override {
    Functions.clear();
    if (Keeps) {
      std::string Text;
      raw_string_ostream OS(Text);
      printMIR(OS, M);
      Peer.send("module", 0, 0, Text);
    }
    Peer.send("end", 0, 0, "");
    Peer.receive("done");
    return false;
  }

  /// Returns whether `MF` changed.
  bool run(Task What, unsigned Point, MachineFunction &MF, const MachineModuleInfo &MMI) {
    switch (What) {
    case Task::Keep:
      keep(Point, MF, MMI);
      return false;
    case Task::Watch:
      watch(Point, MF);
      return false;
    case Task::Edit:
      return offer(Point, MF);
    }
    llvm_unreachable("there is no other task");
  }

private:
  static bool isMachinePass(const Pass &P) {
    AnalysisUsage Usage;
    P.getAnalysisUsage(Usage);
    return P.getPassKind() == PT_Function &&
           is_contained(Usage.getRequiredSet(), &MachineModuleInfoWrapperPass::ID);
  }

  void addHook(Task What, unsigned Point);

  /// A point's number is that of its line in the plan.
  void addHooks(const std::string &Place) {
    for (unsigned Point = 0; Point < Plan.size(); ++Point) {
      const auto [Verb, Where] = StringRef(Plan[Point]).split(' ');
      if (!is_contained(split(Where, '|'), Place) || !Placed.insert(Point).second)
        continue;
      Keeps = Keeps || Verb == "keep";
      addHook(Verb == "keep" ? Task::Keep : Task::Edit, Point);
      Pipeline += "point " + text(Point) + "\n";
    }
  }

  void keep(unsigned Point, const MachineFunction &MF, const MachineModuleInfo &MMI) const {
    std::string Text;
    raw_string_ostream OS(Text);
    printMIR(OS, MMI, MF);
    Peer.send("kept", Point, MF.getFunctionNumber(), Text);
  }

  void watch(unsigned Point, MachineFunction &MF) {
    const unsigned Number = MF.getFunctionNumber();
    Sent &Last = Functions.try_emplace(Number, MF).first->second;
    const uint64_t Now = Fingerprint::of(MF, Header::print(MF, Last.Names, /*IsBrief=*/true));
    if (std::exchange(Last.Hash, Now) != Now) {
      send("changed", Point, MF, Last.Names);
      Last.Names.close();
    }
    if (Point + 1 == Watched) {
      Functions.erase(Number);
      Peer.send("finished", Point, Number, "");
    }
  }

  bool offer(unsigned Point, MachineFunction &MF) {
    Scope Names(MF);
    send("edit", Point, MF, Names);
    const std::string Script = Peer.receive("script");
    if (!Script.empty())
      edit(MF, Names, Script);
    Names.close();
    return !Script.empty();
  }

  /// Leaves `Names` open.
  void send(StringRef Kind, unsigned Point, const MachineFunction &MF, Scope &Names) const {
    Names.open(MF);
    std::string Text = Header::print(MF, Names);
    raw_string_ostream OS(Text);
    Body(MF, Names, OS).print();
    if (const std::optional<std::string> IR = Names.changedIR())
      Peer.send("ir", Point, MF.getFunctionNumber(), *IR);
    Peer.send(Kind, Point, MF.getFunctionNumber(), Text);
  }

  /// LLVM's verifier judges the result, unless it already rejects what LLVM's own passes made.
  void edit(MachineFunction &MF, Scope &Names, StringRef Script) {
    std::string Complaints;
    raw_string_ostream OS(Complaints);
    const bool WasValid = MF.verify(nullptr, nullptr, &nulls(), /*AbortOnError=*/false);
    const TargetSubtargetInfo &Subtarget = MF.getSubtarget();
    Reader In(MF, Names, Targets.try_emplace(&Subtarget, Subtarget).first->second, Peer);
    Editor(MF, In).apply(Script);
    if (MF.getProperties().hasNoVRegs())
      Allocated.insert(&MF.getFunction());
    if (WasValid && !MF.verify(nullptr, nullptr, &OS, /*AbortOnError=*/false))
      Peer.fail("LLVM's verifier rejects `" + MF.getName() + "` after the passes:\n" +
                StringRef(Complaints).substr(Complaints.find("*** Bad machine code")));
  }

  struct Sent {
    explicit Sent(MachineFunction &MF) : Names(MF) {}
    Scope Names;
    uint64_t Hash = 0;
  };

  Channel Peer;
  legacy::PassManagerBase &Passes;
  std::vector<std::string> Plan;
  StringMap<unsigned> Instances;
  DenseSet<unsigned> Placed;
  DenseSet<const Function *> Allocated;
  std::string Pipeline;
  unsigned Watched = 0;
  bool HasCode = false, Keeps = false;
  std::map<unsigned, Sent> Functions;
  std::map<const TargetSubtargetInfo *, PerTargetMIParsingState> Targets;
};

class Hook : public MachineFunctionPass {
public:
  static inline char ID = 0;

  Hook(Session &Owner, Task What, unsigned Point)
      : MachineFunctionPass(ID), Owner(Owner), What(What), Point(Point) {}

  StringRef getPassName() const override { return "mirlathe"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    if (What != Task::Edit)
      Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    return Owner.run(What, Point, MF, getAnalysis<MachineModuleInfoWrapperPass>().getMMI());
  }

private:
  Session &Owner;
  Task What;
  unsigned Point;
};

void Session::addHook(Task What, unsigned Point) { Passes.add(new Hook(*this, What, Point)); }

// The public way, `insertPass`, can neither put a pass before another nor follow one that has no
// registered name. An explicit instantiation may name the private pointer to the pass manager.
legacy::PassManagerBase *&managerOf(TargetPassConfig &Config);

template <legacy::PassManagerBase *TargetPassConfig::*Member> struct Access {
  friend legacy::PassManagerBase *&managerOf(TargetPassConfig &Config) { return Config.*Member; }
};
template struct Access<&TargetPassConfig::PM>;

void attach(TargetMachine &, legacy::PassManagerBase &Passes, TargetPassConfig *Config) {
  int Socket = 0;
  if (StringRef(getenv("MIRLATHE_SOCKET")).getAsInteger(10, Socket))
    return;
  fcntl(Socket, F_SETFD, FD_CLOEXEC);
  auto *Run = new Session(Socket, Passes);
  Passes.add(Run);
  managerOf(*Config) = Run;
}

const RegisterTargetPassConfigCallback Callback(attach);

} // namespace
} // namespace mirlathe
