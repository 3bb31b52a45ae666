//! Makes a draft stand alone: drops what it says of the IR, and supplies what it only names.

use mirlathe_ir::*;
use mirlathe_targets::{Arch, Class, Properties, Subtarget, Table};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Dump;
use crate::gaps::{Gap, Gaps};

pub(crate) fn complete(
    function: &mut Function,
    dump: &Dump,
    subtarget: &Subtarget,
    gaps: &mut Gaps,
) {
    for inst in Vec::from_iter(function.layout().all_insts()) {
        if function[inst].is_debug() {
            function.remove_inst(inst);
        } else {
            drop_ir(&mut function[inst]);
            drop_implied_ties(&mut function[inst], subtarget);
        }
    }
    function.forget_unused_vregs(function.vregs());
    labels(function);
    blocks(function, dump, subtarget, gaps);
    rows(function, gaps);
    if let Some(table) = subtarget.table() {
        classes(function, table, gaps);
    }
    if !dump.is_whole {
        definitions(function, gaps);
    }
    frame(function, subtarget, gaps);
}

fn code(function: &Function) -> impl Iterator<Item = &InstData> {
    function.layout().all_insts().map(|inst| &function[inst])
}

/// The IR blocks that must exist get names, since their numbers could not be kept.
fn taken_block(name: IrName) -> IrName {
    IrName::new(&format!("taken.{}", name.decoded()))
}

fn drop_ir(data: &mut InstData) {
    data.debug_location = None;
    data.annotations
        .retain(|it| !matches!(it.value, OperandKind::Metadata(_) | OperandKind::Other(_)));
    for index in (0..data.operands.len()).rev() {
        match &mut data.operands[index].kind {
            OperandKind::Metadata(_) => drop(data.remove_operand(index)),
            OperandKind::Other(text) if text.as_str().starts_with("<0x") => {
                drop(data.remove_operand(index))
            }
            OperandKind::BlockAddress { block, .. } => *block = taken_block(*block),
            _ => {}
        }
    }
    for access in &mut data.memory {
        access.attributes.retain(|it| !matches!(it, MemAttribute::Metadata(..)));
        if let Some(Pointer::IrValue(_) | Pointer::IrConstant(_) | Pointer::Other(_)) =
            access.pointer
        {
            (access.pointer, access.offset) = (None, 0);
            access.attributes.retain(|it| !matches!(it, MemAttribute::BaseAlign(_)));
        }
    }
}

/// A dump shows every tie, and MIR none unless some is not the opcode's own.
fn drop_implied_ties(data: &mut InstData, subtarget: &Subtarget) {
    let Some(opcode) = subtarget.opcode(data) else { return };
    if subtarget.ties(data).iter().all(|tie| opcode.ties().any(|own| own == *tie)) {
        data.regs_mut().for_each(|operand| operand.tied_def = None);
    }
}

fn labels(function: &mut Function) {
    for block in Vec::from_iter(function.layout().blocks()) {
        function[block].name = None;
        function[block].attributes.retain_mut(|attribute| match attribute {
            BlockAttribute::IrBlock(_) => false,
            BlockAttribute::Other(text) => !text.as_str().starts_with('<'),
            BlockAttribute::IrAddressTaken(name) => {
                *name = taken_block(*name);
                true
            }
            _ => true,
        });
    }
}

fn blocks(function: &mut Function, dump: &Dump, subtarget: &Subtarget, gaps: &mut Gaps) {
    let own = Vec::from_iter(function.layout().blocks());
    let Some(&last) = own.last() else { return gaps.extend((!dump.is_whole).then_some(Gap::End)) };
    let is_open = function.ends_in_barrier(last, subtarget) != Some(true);
    let is_cut_short = !dump.is_whole && (is_open || dump.properties.is_some());
    gaps.extend(is_cut_short.then_some(Gap::End));
    if dump.properties.is_some() {
        // A dump has no line for an empty list, which in MIR would mean that the block falls through.
        for &block in &own {
            if function[block].successors == Successors::Implied
                && !function.successors(block, subtarget).is_empty()
            {
                function[block].successors = Successors::Written(Vec::new());
            }
        }
    } else if own.iter().any(|&block| !function[block].live_ins.is_empty()) {
        function.declare(Property::TracksLiveness, true);
    }
    let targets = Vec::from_iter(code(function).flat_map(InstData::blocks));
    let listed = own.iter().rev().flat_map(|&block| function.successors(block, subtarget));
    let tables = function.jump_tables().flat_map(|table| function[table].blocks.clone());
    let mut missing = Vec::from_iter(listed.chain(targets.iter().copied()).chain(tables));
    missing.retain(|&block| !function.layout().has_block(block));
    if missing.is_empty() {
        return;
    }
    gaps.insert(Gap::Blocks);
    // The last block falls into the one that no branch names.
    let targets = FxHashSet::from_iter(targets);
    missing.sort_by_key(|block| targets.contains(block));
    if is_open && function[last].successors == Successors::Implied {
        missing.insert(0, function.new_block(None));
    }
    for block in missing {
        function.move_block(block, None);
        function[block].successors = Successors::Written(Vec::new());
    }
}

/// Declares the stack objects, constants and jump tables that pasted lines only name.
fn rows(function: &mut Function, gaps: &mut Gaps) {
    let mut sizes = FxHashMap::<StackObject, u64>::default();
    for access in code(function).flat_map(|data| &data.memory) {
        if let (Some(object), MemSize::Type(ty)) = (access.object(), access.size) {
            let end = (ty.bits().unwrap_or(64) / 8).saturating_add_signed(access.offset);
            sizes.entry(object).and_modify(|size| *size = end.max(*size)).or_insert(end);
        }
    }
    for object in function.stack_objects() {
        gaps.insert(Gap::StackObjects);
        let data = &mut function[object];
        if !std::mem::replace(&mut data.declared, true) {
            data.size = sizes.get(&object).map_or(8, |&size| size.max(1));
            data.alignment = Some(1 << data.size.trailing_zeros().min(4));
        }
    }
    for constant in function.constants() {
        gaps.insert(Gap::Constants);
        if !std::mem::replace(&mut function[constant].declared, true) {
            function[constant].value = "i64 0".to_owned();
        }
    }
    for table in function.jump_tables() {
        gaps.insert(Gap::JumpTables);
        function[table].declared = true;
    }
}

/// The class that operand `index` of `data` needs, or that it has at the other end of a copy.
fn class_at(function: &Function, data: &InstData, index: usize, table: Table) -> Option<Class> {
    let listed = table.opcode(data.opcode.as_str())?.operand(index).and_then(|info| info.class);
    let mut others = data.regs().filter(|it| it.0 != index && it.1.subreg.is_none());
    let of_other = |(_, other): (usize, &RegOperand)| match other.reg {
        Reg::Virt(vreg) => table.class(function[vreg].class?.as_str()),
        reg => {
            let reg = table.register(reg.as_phys()?.as_str())?;
            let bits = table.class_bits(table.minimal_class(reg)?);
            let suits = |&it: &Class| {
                table.is_allocatable(it)
                    && table.class_contains(it, reg)
                    && table.class_bits(it) == bits
            };
            table.classes().filter(suits).min_by_key(|&it| table.class_name(it).len())
        }
    };
    let copies = data.opcode == "COPY" || data.is_phi();
    listed.or_else(|| copies.then(|| others.find_map(of_other))?)
}

/// MIR shows a register's class only where it is defined, so pasted lines may lack it.
fn classes(function: &mut Function, table: Table, gaps: &mut Gaps) {
    let lacks = |data: &VRegData| data.class.is_none() && data.ty.is_none();
    let mut sites = Vec::new();
    for inst in function.layout().all_insts() {
        let whole = function[inst].regs().filter(|(_, operand)| operand.subreg.is_none());
        let vregs =
            whole.filter_map(|(index, operand)| Some((inst, index, operand.reg.as_virt()?)));
        sites.extend(vregs.filter(|site| lacks(&function[site.2])));
    }
    // A copy is the weakest evidence, and may lead to another copy.
    let (copies, others): (Vec<_>, Vec<_>) =
        sites.into_iter().partition(|it| function[it.0].opcode == "COPY");
    for (place, &(inst, index, vreg)) in
        others.iter().chain(&copies).chain(copies.iter().rev()).enumerate()
    {
        let Some(needed) = class_at(function, &function[inst], index, table) else { continue };
        let class = match function[vreg].class.and_then(|name| table.class(name.as_str())) {
            Some(old) if place < others.len() => table.common_sub_class(old, needed).unwrap_or(old),
            old => old.unwrap_or(needed),
        };
        function[vreg].class = Some(table.class_name(class).into());
        gaps.insert(Gap::Classes);
    }
}

/// Defines the virtual registers whose definitions were not pasted.
fn definitions(function: &mut Function, gaps: &mut Gaps) {
    let operands = || code(function).flat_map(InstData::regs).map(|(_, operand)| *operand);
    let mut known = FxHashSet::from_iter(operands().filter(RegOperand::is_def).map(|it| it.reg));
    let read = operands().filter(|operand| operand.reads() && known.insert(operand.reg));
    let lacking = Vec::from_iter(read.filter_map(|operand| operand.reg.as_virt()));
    let Some(entry) = function.layout().entry() else { return };
    for &vreg in lacking.iter().rev() {
        let opcode = if function[vreg].ty.is_some() { "G_IMPLICIT_DEF" } else { "IMPLICIT_DEF" };
        let place = function.phis(entry).last().map_or(Place::Start(entry), Place::After);
        function.insert_inst(place, InstData::new(opcode, [Operand::def(vreg)]));
        gaps.insert(Gap::Definitions);
    }
}

fn frame(function: &mut Function, subtarget: &Subtarget, gaps: &mut Gaps) {
    let calls = code(function).any(|data| {
        let is = |property| subtarget.opcode(data).is_some_and(|opcode| opcode.is(property));
        let frames = is(Properties::CALL_FRAME_SETUP) || is(Properties::CALL_FRAME_DESTROY);
        frames || !is(Properties::RETURN) && data.operands.iter().any(Operand::is_register_mask)
    });
    if calls {
        function
            .header_mut()
            .set(&[Step::Key("frameInfo")], "{ adjustsStack: true, hasCalls: true }");
    }
    // Once registers are allocated, it matters which of them the caller wants kept, and by whom.
    let is_allocated = function.computed(Property::NoVRegs) == Some(true);
    gaps.extend((calls || is_allocated).then_some(Gap::Frame));
    if subtarget.arch() == Some(Arch::Amdgpu) {
        gaps.insert(Gap::TargetState);
        stack_registers(function);
    }
    gaps.extend(code(function).flat_map(InstData::globals).next().map(|_| Gap::Globals));
}

/// On AMDGPU the header reserves the registers of the stack. The usual ones are taken for those, if the
/// code names them and the allocator has not used them.
fn stack_registers(function: &mut Function) {
    const USUAL: [(&str, &str); 3] = [
        ("scratchRSrcReg", "sgpr0_sgpr1_sgpr2_sgpr3"),
        ("frameOffsetReg", "sgpr33"),
        ("stackPtrOffsetReg", "sgpr32"),
    ];
    let keys = USUAL.iter().filter_map(|&(key, name)| {
        let operands = code(function).flat_map(InstData::regs).map(|(_, operand)| operand);
        let mut own = operands.filter(|operand| operand.reg == Reg::phys(name)).peekable();
        let is_reserved =
            own.peek().is_some() && own.all(|it| !it.flags.contains(RegFlags::RENAMABLE));
        is_reserved.then(|| format!("{key}: '${name}'"))
    });
    let keys = Vec::from_iter(keys).join(", ");
    if !keys.is_empty() {
        function.header_mut().set(&[Step::Key("machineFunctionInfo")], &format!("{{ {keys} }}"));
    }
}
