//! The edit script that turns LLVM's function into what the passes made of it.
//!
//! It has a line for each edit, which `plugin/editor.h` applies. First come the new registers, stack
//! objects and blocks, then the contents of instructions, then what each block holds. Every part of
//! the function is compared, and a difference that no line can say is an error.

use std::sync::Arc;

use mirlathe_ir::{Block, BlockAttribute, Function, Inst, Property, Reg, StackKind, Successors};
use mirlathe_targets::{Properties, Subtarget, state};

use super::instruction::{Numbers, Sending, Writer};

/// The properties that a pass may change.
const PROPERTIES: [Property; 4] =
    [Property::Ssa, Property::NoPhis, Property::NoVRegs, Property::TracksLiveness];

/// `after` must be an edited copy of `before`. An error says what cannot be sent.
pub(crate) fn script(
    before: &Function,
    after: &Function,
    subtarget: &Subtarget,
    sending: Sending,
) -> Result<String, String> {
    if !Arc::ptr_eq(before.source(), after.source()) {
        return Err("the function was replaced by another".to_owned());
    }
    if !after.is_edited() && sending == Sending::Changes {
        return Ok(String::new());
    }
    let mut script =
        Script { before, after, subtarget, numbers: Numbers::new(before), lines: Vec::new() };
    script.header()?;
    script.registers()?;
    script.frame()?;
    script.spills();
    script.layout();
    script.code(sending)?;
    after.layout().blocks().try_for_each(|block| script.block(block))?;
    script.tables()?;
    if script.lines.iter().any(|line| line.contains('\n')) {
        return Err("a name holds a line break".to_owned());
    }
    Ok(script.lines.join("\n"))
}

struct Script<'a> {
    before: &'a Function,
    after: &'a Function,
    subtarget: &'a Subtarget,
    numbers: Numbers<'a>,
    lines: Vec<String>,
}

impl Script<'_> {
    fn header(&mut self) -> Result<(), String> {
        let [old, new] = [self.before, self.after].map(Function::header);
        let is_property = |key| PROPERTIES.iter().any(|property| property.key() == key);
        let is_derived =
            |key| key == "registers" || key == "machineFunctionInfo" && self.has_only_new_spills();
        let mut keys =
            old.keys().chain(new.keys()).filter(|&key| !is_property(key) && !is_derived(key));
        if let Some(key) = keys.find(|key| old.raw(key) != new.raw(key)) {
            return Err(format!("`{key}` has changed"));
        }
        for property in PROPERTIES {
            let holds = self.after.has(property);
            if holds != self.before.has(property) {
                let verb = if holds { "set" } else { "clear" };
                self.lines.push(format!("{verb} {}", property.key()));
            }
        }
        Ok(())
    }

    /// Whether the target's state differs only in what it says of spills, which LLVM learns from the code.
    fn has_only_new_spills(&self) -> bool {
        let is_other =
            |entry: &&(String, _)| state::key(self.subtarget, None, &entry.0) != state::Key::Grows;
        let [old, new] = [self.before, self.after]
            .map(|it| it.info().machine_function_info.iter().filter(is_other));
        old.eq(new)
    }

    /// LLVM notes that a function spills vectors as it makes such a spill, so it is told to make one.
    fn spills(&mut self) {
        let [had, has] = [self.before, self.after]
            .map(|it| it.info().target_text("hasSpilledVGPRs") == Some("true"));
        let mut slots = self
            .after
            .stack_objects()
            .map(|it| &self.after[it])
            .filter(|it| it.declared && it.kind == StackKind::SpillSlot);
        if let Some(slot) = slots.next().filter(|_| has && !had) {
            self.lines.push(format!("spills vgpr0 {}", slot.id));
        }
    }

    fn registers(&mut self) -> Result<(), String> {
        let mut hints = Vec::new();
        for vreg in self.after.vregs() {
            let new = &self.after[vreg];
            let old = (!self.numbers.is_new(vreg)).then(|| &self.before[vreg]);
            if old.map_or(!new.flags.is_empty(), |old| (&old.flags, old.ty) != (&new.flags, new.ty))
            {
                return Err(format!("the flags or the type of {} have changed", new.name));
            }
            if old.is_none_or(|old| old.class != new.class) {
                let class = new.class.ok_or_else(|| format!("{} has no class", new.name))?;
                let verb = if old.is_some() { "class" } else { "vreg" };
                self.lines.push(format!("{verb} {} {class}", self.numbers.vreg(vreg)?));
            }
            if old.and_then(|old| old.hint) != new.hint {
                let hint = self.numbers.reg(new.hint.unwrap_or(Reg::None))?;
                hints.push(format!("hint {} {hint}", self.numbers.reg(vreg.into())?));
            }
        }
        self.lines.extend(hints);
        let (old, new) = (self.before.live_ins(), self.after.live_ins());
        // LLVM does not mind an entry whose virtual register is no longer used.
        let stays = |at: usize| {
            new.get(at).is_some_and(|new| {
                *new == old[at] || (new.reg == old[at].reg && new.vreg.is_none())
            })
        };
        if !(0..old.len()).all(stays) {
            return Err("LLVM cannot take a register out of a function's `liveins`".to_owned());
        }
        for live_in in &new[old.len()..] {
            let copy = self.numbers.reg(live_in.vreg.map_or(Reg::None, Reg::Virt))?;
            self.lines.push(format!("function-live-in {} {copy}", live_in.reg));
        }
        Ok(())
    }

    fn frame(&mut self) -> Result<(), String> {
        let known = self.before.stack_objects().len();
        for (index, object) in self.after.stack_objects().enumerate() {
            let (new, old) = (&self.after[object], (index < known).then(|| &self.before[object]));
            if old.map_or(!new.declared, |old| old == new) {
                continue;
            }
            // All that the lines below can change.
            let mut expected = old.cloned().unwrap_or_default();
            (expected.size, expected.alignment) = (new.size, new.alignment);
            expected.declared = new.declared;
            if old.is_none() && new.kind != StackKind::VariableSized {
                (expected.id, expected.kind, expected.stack_id) = (new.id, new.kind, new.stack_id);
            }
            if expected != *new || new.fixed || (new.declared && new.size == 0) {
                let name = self.after.name_of(mirlathe_ir::Entity::Stack(object));
                return Err(format!(
                    "{name} must be a local object, set only in size and alignment"
                ));
            }
            let shape = format!("{} {} {}", new.id, new.size, new.alignment.unwrap_or(1));
            self.lines.push(match old {
                None => format!(
                    "object {shape} {} {}",
                    new.kind.word(),
                    new.stack_id.map_or("default", |it| it.as_str())
                ),
                Some(_) if new.declared => format!("resize-object {shape}"),
                Some(_) => format!("remove-object {}", new.id),
            });
        }
        let calls = |function: &Function| {
            let opcodes =
                function.layout().all_insts().filter_map(|it| self.subtarget.opcode(&function[it]));
            opcodes.into_iter().any(|it| it.is(Properties::CALL) && !it.is(Properties::RETURN))
        };
        if calls(self.after) && !calls(self.before) {
            self.lines.push("has-calls".to_owned());
        }
        Ok(())
    }

    fn list(&self, blocks: impl Iterator<Item = Block>) -> String {
        blocks.map(|block| format!(" {}", self.numbers.block(block))).collect()
    }

    fn layout(&mut self) {
        let [old, new] = [self.before, self.after].map(Function::layout);
        for (verb, from, other) in [("block", new, old), ("remove-block", old, new)] {
            for block in from.blocks().filter(|&block| !other.has_block(block)) {
                self.lines.push(format!("{verb} {}", self.numbers.block(block)));
            }
        }
        if !old.blocks().eq(new.blocks()) {
            self.lines.push(format!("layout{}", self.list(new.blocks())));
        }
    }

    fn code(&mut self, sending: Sending) -> Result<(), String> {
        let (before, after) = (self.before, self.after);
        let (writer, everything) =
            (Writer::new(before, after, sending), sending == Sending::Everything);
        for inst in after.layout().all_insts() {
            if everything || !before.is_placed(inst) || before[inst] != after[inst] {
                let written = writer.write(inst, &mut self.numbers, &mut self.lines);
                written.map_err(|why| format!("{why}, in `{}`", after.show_inst(&after[inst])))?;
            }
        }
        let contents = |function: &Function, block| -> Vec<(Inst, bool)> {
            let insts = function.layout().has_block(block).then(|| function.layout().insts(block));
            insts.into_iter().flatten().map(|inst| (inst, function[inst].bundled)).collect()
        };
        for block in after.layout().blocks() {
            let new = contents(after, block);
            if new.first().is_some_and(|&(_, bundled)| bundled) {
                return Err(format!("{} begins inside a bundle", after.show_label(block)));
            }
            if everything || new != contents(before, block) {
                let mut line = format!("code {}", self.numbers.block(block));
                for (inst, bundled) in new {
                    line +=
                        &format!("{} {}", if bundled { " +" } else { "" }, self.numbers.inst(inst));
                }
                self.lines.push(line);
            }
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Result<(), String> {
        let blank = Default::default();
        let old = if self.before.layout().has_block(block) { &self.before[block] } else { &blank };
        let (new, number) = (&self.after[block], self.numbers.block(block));
        let [old_attributes, attributes] = [old, new].map(|it| Attributes::of(&it.attributes));
        if old_attributes.fixed != attributes.fixed {
            return Err(format!("the attributes of {} have changed", self.after.show_label(block)));
        }
        if old_attributes != attributes {
            let Attributes { alignment, call_frame, .. } = attributes;
            self.lines.push(format!("attributes {number} {alignment} {call_frame}"));
        }
        if old.successors != new.successors || new.successors == Successors::Implied {
            let edges: Vec<(Block, Option<u32>)> = match &new.successors {
                Successors::Written(list) => {
                    list.iter().map(|it| (it.block, it.probability)).collect()
                }
                Successors::Implied => self
                    .after
                    .successors(block, self.subtarget)
                    .iter()
                    .map(|&it| (it, None))
                    .collect(),
            };
            let mut line = format!("successors {number}");
            for (next, weight) in edges {
                let weight = weight.map_or("?".to_owned(), |weight| weight.to_string());
                line += &format!(" {} {weight}", self.numbers.block(next));
            }
            self.lines.push(line);
        }
        if old.live_ins != new.live_ins {
            let all = new
                .live_ins
                .iter()
                .map(|it| format!(" {} {}", it.reg, it.lanes.unwrap_or(u64::MAX)));
            self.lines.push(format!("live-ins {number}{}", all.collect::<String>()));
        }
        Ok(())
    }

    fn tables(&mut self) -> Result<(), String> {
        let (before, after) = (self.before, self.after);
        if before.constants().any(|constant| before[constant] != after[constant]) {
            return Err("the constant pool has changed".to_owned());
        }
        for table in before.jump_tables().filter(|&table| before[table] != after[table]) {
            if before[table].id != after[table].id {
                return Err("a jump table has another number".to_owned());
            }
            let blocks = after[table].blocks.iter().copied().filter(|_| after[table].declared);
            self.lines.push(format!("jump-table {}{}", before[table].id, self.list(blocks)));
        }
        Ok(())
    }
}

#[derive(PartialEq, Eq)]
struct Attributes {
    alignment: u64,
    call_frame: u64,
    /// Those that LLVM keeps more of than MIR shows.
    fixed: Vec<BlockAttribute>,
}

impl Attributes {
    fn of(list: &[BlockAttribute]) -> Attributes {
        let mut sorted = Attributes { alignment: 1, call_frame: 0, fixed: Vec::new() };
        for &attribute in list {
            match attribute {
                BlockAttribute::Align(bytes) => sorted.alignment = bytes,
                BlockAttribute::CallFrameSize(bytes) => sorted.call_frame = bytes,
                // It only names the block in comments.
                BlockAttribute::IrBlock(_) => {}
                other => sorted.fixed.push(other),
            }
        }
        sorted
    }
}
