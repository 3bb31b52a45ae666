// CPUs, features, and what differs between configurations: sizes, reserved and saved registers.
#pragma once

#include "machine.h"

#include <algorithm>
#include <iterator>

// The features in `Bits` and all that they imply, by their places in `All`.
inline List closure(ArrayRef<SubtargetFeatureKV> All, FeatureBitset Bits) {
  for (FeatureBitset Before; Before != Bits;) {
    Before = Bits;
    for (const SubtargetFeatureKV &Feature : All)
      if (Bits[Feature.Value])
        Bits |= Feature.Implies.getAsBitset();
  }
  List Out;
  for (size_t Id = 0; Id < All.size(); ++Id)
    if (Bits[All[Id].Value])
      Out.push_back(Id);
  return Out;
}

inline void writeProcessors(Writer &W, const MCSubtargetInfo &STI) {
  ArrayRef<SubtargetFeatureKV> All = featuresOf(STI);
  for (const SubtargetFeatureKV &Feature : All)
    W.named(W.Features, Feature.Key, {W.list(closure(All, FeatureBitset({Feature.Value})))});
  for (const SubtargetSubTypeKV &Cpu : cpusOf(STI))
    W.named(W.Cpus, Cpu.Key,
            {W.list(closure(All, Cpu.Implies.getAsBitset())),
             W.list(closure(All, Cpu.TuneImplies.getAsBitset()))});
}

inline List without(const List &A, const List &B) {
  List Out;
  std::set_difference(A.begin(), A.end(), B.begin(), B.end(), std::back_inserter(Out));
  return Out;
}

inline List reserved(const MachineFunction &MF) {
  BitVector Bits = MF.getSubtarget().getRegisterInfo()->getReservedRegs(MF);
  List Out;
  for (unsigned Reg : Bits.set_bits())
    Out.push_back(Reg);
  return Out;
}

inline void keepFramePointer(Function &F) { F.addFnAttr("frame-pointer", "all"); }

// What is reserved in a function that needs a base pointer, is hardened, or follows GraalVM's
// calling convention.
inline List reservedIfUnusual(const Machine &On) {
  List Out;
  for (unsigned Convention : {0, 107})
    survives([&] {
      MachineFunction &MF = On.function([&](Function &F) {
        keepFramePointer(F);
        F.addFnAttr(Attribute::SpeculativeLoadHardening);
        F.setCallingConv(Convention);
      });
      MF.getFrameInfo().CreateVariableSizedObject(Align(1), nullptr);
      MF.getFrameInfo().CreateStackObject(4096, Align(4096), false);
      MF.getFrameInfo().setLocalFrameSize(4096);
      List More = without(reserved(MF), Out);
      Out.insert(Out.end(), More.begin(), More.end());
      std::sort(Out.begin(), Out.end());
    });
  return Out;
}

// Tries each of `Candidates` alone. Returns those that reserve or free a register.
inline List writeEffects(Writer &W, const Machine &On, uint32_t Id, const List &Candidates) {
  List Plain = reserved(*On.MF), Effective;
  for (uint16_t Feature : Candidates)
    survives([&] {
      std::string Features = On.Spec.Features + ",+" + W.Features.Names[Feature];
      List With =
          reserved(On.function([&](Function &F) { F.addFnAttr("target-features", Features); }));
      if (With == Plain)
        return;
      W.Effects.add({Id, Feature, W.list(without(With, Plain)), W.list(without(Plain, With))});
      Effective.push_back(Feature);
    });
  return Effective;
}

// The word that IR has for the calling convention of `F`; empty if it has only a number.
inline std::string conventionWord(const Function &F) {
  if (F.getCallingConv() == CallingConv::C)
    return "ccc";
  std::string Text;
  raw_string_ostream Out(Text);
  F.print(Out);
  StringRef Word = StringRef(Out.str()).split("declare ").second.ltrim().split(' ').first;
  return Word.ltrim('c').ltrim("0123456789").empty() ? "" : Word.str();
}

inline void writeConventions(Writer &W, const Machine &On, uint32_t Id) {
  for (unsigned Convention = 0; Convention < 128; ++Convention)
    survives([&] {
      MachineFunction &MF = On.function([&](Function &F) { F.setCallingConv(Convention); });
      std::string Word = conventionWord(MF.getFunction());
      if (Word.empty())
        return;
      List Saved;
      for (const MCPhysReg *Reg = On.TRI->getCalleeSavedRegs(&MF); Reg && *Reg; ++Reg)
        Saved.push_back(*Reg);
      W.Conventions.add({Id, W.text(Word), W.list(Saved)});
    });
}

inline void writeVariant(Writer &W, const Machine &On, const List &OperandClasses) {
  const TargetRegisterInfo &TRI = *On.TRI;
  auto Clamp = [](uint64_t Value) { return std::min<uint64_t>(Value, Absent); };
  List Sizes, Ranges{Absent, Absent}, Limits, Plain = reserved(*On.MF);
  for (const TargetRegisterClass *Class : TRI.regclasses()) {
    Sizes.push_back(Clamp(TRI.getRegSizeInBits(*Class)));
    Sizes.push_back(Clamp(TRI.getSpillSize(*Class)));
    Sizes.push_back(Sizes.back() ? Clamp(TRI.getSpillAlign(*Class).value()) : 0);
  }
  for (unsigned Index = 1; Index < TRI.getNumSubRegIndices(); ++Index) {
    Ranges.push_back(Clamp(TRI.getSubRegIdxOffset(Index)));
    Ranges.push_back(Clamp(TRI.getSubRegIdxSize(Index)));
  }
  for (unsigned Set = 0; Set < TRI.getNumRegPressureSets(); ++Set) {
    Limits.push_back(0);
    survives([&] { Limits.back() = Clamp(TRI.getRegPressureSetLimit(*On.MF, Set)); });
  }
  W.named(W.Variants, On.Spec.Label,
          {W.list(OperandClasses), W.list(Sizes), W.list(Ranges), W.list(Limits), W.list(Plain),
           W.list(without(reserved(On.function(keepFramePointer)), Plain)),
           W.list(without(reservedIfUnusual(On), Plain))});
}
