// Registers, units, sub-register indices, classes, banks and call masks.
#pragma once

#include "machine.h"

#include <algorithm>
#include <set>

inline List pressureSets(const int *Sets) {
  List Out;
  for (; *Sets != -1; ++Sets)
    Out.push_back(*Sets);
  return Out;
}

// A register's sub-registers by index.
using Parts = std::map<uint16_t, uint16_t>;

inline std::vector<Parts> allParts(const TargetRegisterInfo &TRI) {
  std::vector<Parts> All(TRI.getNumRegs());
  for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg)
    for (MCSubRegIndexIterator It(Reg, &TRI); It.isValid(); ++It)
      All[Reg][It.getSubRegIndex()] = It.getSubReg();
  return All;
}

inline void writeRegisters(Writer &W, const TargetRegisterInfo &TRI,
                           const std::vector<Parts> &All) {
  std::vector<List> Holders(TRI.getNumRegUnits());
  for (unsigned Reg = 0; Reg < TRI.getNumRegs(); ++Reg) {
    std::map<uint16_t, uint64_t> UnitLanes;
    if (Reg)
      for (MCRegUnitMaskIterator It(Reg, &TRI); It.isValid(); ++It)
        UnitLanes[static_cast<unsigned>((*It).first)] = (*It).second.getAsInteger();
    List Units, Lanes, Indices, Distances;
    for (auto &Unit : UnitLanes) {
      Units.push_back(Unit.first);
      Lanes.push_back(W.lanes(Unit.second ? Unit.second : ~uint64_t(0)));
      Holders[Unit.first].push_back(Reg);
    }
    // Distances repeat from one register of a bank to the next, so these lists are shared.
    for (auto &Part : All[Reg]) {
      Indices.push_back(Part.first);
      Distances.push_back(Part.second - Reg);
    }
    uint32_t Flags = Reg ? TRI.isConstantPhysReg(Reg) | TRI.isInAllocatableClass(Reg) << 1 : 0;
    W.named(W.Registers, Reg ? StringRef(TRI.getName(Reg)).lower() : "noreg",
            {W.list(Units), W.list(Lanes), W.list(Indices), W.list(Distances), Flags});
  }
  for (unsigned Unit = 0; Unit < Holders.size(); ++Unit) {
    auto Id = static_cast<UnitId>(Unit);
    W.Units.add({W.list(Holders[Unit]), W.list(pressureSets(TRI.getRegUnitPressureSets(Id))),
                 TRI.getRegUnitWeight(Id)});
  }
}

inline void writeSubIndices(Writer &W, const TargetRegisterInfo &TRI,
                            const std::vector<Parts> &All) {
  // LLVM's own table holds anything for a pair that no register has.
  unsigned Count = TRI.getNumSubRegIndices();
  std::vector<List> Composed(Count, List(Count, Absent));
  for (const Parts &Whole : All)
    for (auto &Outer : Whole)
      for (auto &Inner : All[Outer.second])
        if (Composed[Outer.first][Inner.first] == Absent)
          Composed[Outer.first][Inner.first] = TRI.composeSubRegIndices(Outer.first, Inner.first);
  for (unsigned Index = 0; Index < Count; ++Index) {
    List Moved;
    for (unsigned Lane = 0; Index && Lane < 64; ++Lane) {
      LaneBitmask To = TRI.composeSubRegIndexLaneMask(Index, LaneBitmask::getLane(Lane));
      Moved.push_back(W.lanes((To & TRI.getSubRegIndexLaneMask(Index)).getAsInteger()));
    }
    W.named(W.SubIndices, Index ? TRI.getSubRegIndexName(Index) : "",
            {W.lanes(TRI.getSubRegIndexLaneMask(Index).getAsInteger()), W.list(Composed[Index]),
             W.list(Moved)});
  }
}

template <typename F> List classesWhere(const TargetRegisterInfo &TRI, F Wanted) {
  List Out;
  for (const TargetRegisterClass *Class : TRI.regclasses())
    if (Wanted(Class))
      Out.push_back(Class->getID());
  return Out;
}

inline void writeClasses(Writer &W, const TargetRegisterInfo &TRI) {
  for (const TargetRegisterClass *Class : TRI.regclasses()) {
    List Order(Class->begin(), Class->end()), Sorted = Order, WithPart{Absent};
    std::sort(Sorted.begin(), Sorted.end());
    for (unsigned Index = 1; Index < TRI.getNumSubRegIndices(); ++Index) {
      const TargetRegisterClass *Sub = TRI.getSubClassWithSubReg(Class, Index);
      WithPart.push_back(Sub ? Sub->getID() : Absent);
    }
    List Subs = classesWhere(TRI, [&](auto *Other) { return Class->hasSubClassEq(Other); });
    W.named(W.Classes, StringRef(TRI.getRegClassName(Class)).lower(),
            {W.list(Order), W.list(Sorted), W.list(Subs), W.list(WithPart),
             W.lanes(Class->getLaneMask().getAsInteger()), Class->isAllocatable(),
             TRI.getRegClassWeight(Class).RegWeight,
             W.list(pressureSets(TRI.getRegClassPressureSets(Class)))});
  }
}

inline void writeRegisterFile(Writer &W, const Machine &On) {
  const TargetRegisterInfo &TRI = *On.TRI;
  std::vector<Parts> All = allParts(TRI);
  writeRegisters(W, TRI, All);
  writeSubIndices(W, TRI, All);
  writeClasses(W, TRI);
  const RegisterBankInfo *Banks = On.MF->getSubtarget().getRegBankInfo();
  for (unsigned Id = 0; Banks && Id < Banks->getNumRegBanks(); ++Id) {
    const RegisterBank &Bank = Banks->getRegBank(Id);
    W.named(W.Banks, StringRef(Bank.getName()).lower(),
            {W.list(classesWhere(TRI, [&](auto *Class) { return Bank.covers(*Class); }))});
  }
  for (unsigned Set = 0; Set < TRI.getNumRegPressureSets(); ++Set)
    W.named(W.PressureSets, TRI.getRegPressureSetName(Set), {});
  for (size_t Id = 0; Id < TRI.getRegMasks().size(); ++Id) {
    List Preserved;
    for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg)
      if (!MachineOperand::clobbersPhysReg(TRI.getRegMasks()[Id], Reg))
        Preserved.push_back(Reg);
    W.named(W.Masks, StringRef(TRI.getRegMaskNames()[Id]).lower(), {W.list(Preserved)});
  }
}
