// Lays out a table file. crates/targets/src/table/format.rs describes the format and reads it.
#pragma once

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/raw_ostream.h"
#include <cstdint>
#include <map>
#include <string>
#include <vector>

using List = std::vector<uint16_t>;
constexpr uint32_t FormatVersion = 1;
constexpr uint16_t Absent = 0xffff;

inline uint32_t fnv(const std::string &Bytes) {
  uint32_t Hash = 2166136261U;
  for (unsigned char Byte : Bytes)
    Hash = (Hash ^ Byte) * 16777619U;
  return Hash;
}

inline void put(std::string &Out, uint64_t Value, unsigned Bytes) {
  for (unsigned I = 0; I < Bytes; ++I)
    Out.push_back(static_cast<char>(Value >> (8 * I)));
}

inline uint16_t narrow(size_t Value) {
  if (Value >= Absent)
    llvm::report_fatal_error("the target is too large for the table format");
  return static_cast<uint16_t>(Value);
}

// Numbers distinct values in the order in which they are first seen.
template <typename T> struct Interner {
  std::map<T, uint16_t> Ids;
  std::vector<T> Values;

  uint16_t id(const T &Value) {
    auto Entry = Ids.emplace(Value, narrow(Values.size()));
    if (Entry.second)
      Values.push_back(Value);
    return Entry.first->second;
  }
};

// Records of 32-bit words.
struct Section {
  std::string Bytes;
  std::vector<std::string> Names;

  void add(const std::vector<uint32_t> &Words) {
    for (uint32_t Word : Words)
      put(Bytes, Word, 4);
  }

  // An open hash table of record numbers, at most half full.
  std::string index() const {
    size_t Size = 1;
    while (Size < 2 * Names.size())
      Size *= 2;
    List Slots(Size, Absent);
    for (size_t Id = 0; Id < Names.size(); ++Id) {
      size_t At = fnv(Names[Id]) & (Size - 1);
      while (Slots[At] != Absent)
        At = (At + 1) & (Size - 1);
      Slots[At] = narrow(Id);
    }
    std::string Out;
    for (uint16_t Slot : Slots)
      put(Out, Slot, 2);
    return Out;
  }
};

class Writer {
  std::string Texts, Lists;
  std::map<List, uint32_t> KnownLists;
  Interner<uint64_t> Lanes;

public:
  Section Info, Units, Effects, Conventions, Facts;
  Section Variants, Registers, SubIndices, Classes, Banks, PressureSets, Masks, Opcodes, Features,
      Cpus;

  uint32_t text(const std::string &Text) {
    uint32_t At = Texts.size();
    put(Texts, narrow(Text.size()), 2);
    Texts += Text;
    return At;
  }

  uint32_t list(const List &Items) {
    auto Entry = KnownLists.emplace(Items, Lists.size() / 2);
    if (Entry.second) {
      put(Lists, narrow(Items.size()), 2);
      for (uint16_t Item : Items)
        put(Lists, Item, 2);
    }
    return Entry.first->second;
  }

  uint16_t lanes(uint64_t Mask) { return Lanes.id(Mask); }

  void named(Section &To, const std::string &Name, const std::vector<uint32_t> &Words) {
    To.Names.push_back(Name);
    To.add({text(Name)});
    To.add(Words);
  }

  void write(llvm::raw_ostream &Out) const {
    std::string Body, LaneBytes, Head = "MIRLTABL";
    auto Append = [&](const std::string &Bytes) {
      put(Body, Bytes.size(), 4);
      Body += Bytes;
    };
    for (uint64_t Mask : Lanes.Values)
      put(LaneBytes, Mask, 8);
    Append(Texts);
    Append(Lists);
    Append(LaneBytes);
    for (const Section *Plain : {&Info, &Units, &Effects, &Conventions, &Facts})
      Append(Plain->Bytes);
    for (const Section *Named : {&Variants, &Registers, &SubIndices, &Classes, &Banks,
                                 &PressureSets, &Masks, &Opcodes, &Features, &Cpus}) {
      Append(Named->Bytes);
      Append(Named->index());
    }
    put(Head, FormatVersion, 4);
    put(Head, fnv(Body), 4);
    Out << Head << Body;
  }
};
