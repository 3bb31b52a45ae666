//! Reads the typed header from its text.

use rustc_hash::FxHashMap;

use super::*;
use crate::read::{Name, mentions};
use crate::yaml::{self, Keys};
use crate::{Node, StackKind, Value};

/// The keys whose rows the model holds whole.
const TABLES: [&str; 5] = ["name", "registers", "fixedStack", "stack", "constants"];

/// What llc writes for a `maxCallFrameSize` that it has yet to compute.
const NOT_COMPUTED: u64 = u32::MAX as u64;

struct InfoReader<'a> {
    function: &'a Function,
    /// The header calls entities by the names that they were read with.
    entities: FxHashMap<Name, Entity>,
    unknown: Vec<(String, String)>,
}

pub(super) fn function_info(function: &Function) -> FunctionInfo {
    let header = &function.header;
    let (mut entries, mut unknown, mut has_names) = (Vec::new(), Vec::new(), false);
    for key in header.keys().filter(|key| !TABLES.contains(key)) {
        let text = header.raw(key).unwrap_or("");
        has_names |= matches!(key, "frameInfo" | "machineFunctionInfo") && text.contains('%');
        match yaml::parse_values(text) {
            Ok(node) => entries.push((key.to_owned(), node)),
            Err(_) => unknown.push((key.to_owned(), text.to_owned())),
        }
    }
    let blocks = function.blocks.keys().map(Entity::Block);
    let entities = (blocks.chain(function.vregs().map(Entity::VReg)))
        .chain(function.stack_objects().map(Entity::Stack))
        .chain(function.constants().map(Entity::Constant))
        .chain(function.jump_tables().map(Entity::JumpTable))
        .take_while(|_| has_names)
        .filter_map(|entity| Some((function.name_as_read(entity)?, entity)));
    InfoReader { function, entities: entities.collect(), unknown }.function(&entries)
}

fn register(node: &Node) -> Option<Symbol> {
    node.as_str()?.trim().strip_prefix('$').map(Symbol::new)
}

/// A mapping as `read` takes it, if it takes every entry.
fn whole<T>(node: &Node, read: impl FnOnce(&mut Keys) -> Option<T>) -> Option<T> {
    let mut keys = Keys::new(node.entries());
    read(&mut keys).filter(|_| keys.rest().next().is_none())
}

fn metadata_node(node: &Node) -> Option<(u32, String)> {
    let (name, text) = node.as_str()?.split_once('=')?;
    Some((name.trim().strip_prefix('!')?.parse().ok()?, text.trim().to_owned()))
}

fn entry_value(row: &mut Keys) -> Option<EntryValue> {
    Some(EntryValue {
        register: row.take("entry-value-register", register)?,
        variable: row.text("debug-info-variable")?.to_owned(),
        expression: row.text("debug-info-expression")?.to_owned(),
        location: row.text("debug-info-location")?.to_owned(),
    })
}

fn substitution(row: &mut Keys) -> Option<DebugValueSubstitution> {
    Some(DebugValueSubstitution {
        from: (row.number("srcinst")?, row.number("srcop")?),
        to: (row.number("dstinst")?, row.number("dstop")?),
        subreg: row.number("subreg")?,
    })
}

fn forwarded_argument(node: &Node) -> Option<(u32, Symbol)> {
    whole(node, |keys| Some((keys.number("arg")?, keys.take("reg", register)?)))
}

impl InfoReader<'_> {
    fn function(mut self, entries: &[(String, Node)]) -> FunctionInfo {
        let mut keys = Keys::new(entries);
        let sites = self.function.call_sites.iter().map(|site| (site.written, site.inst));
        let sites: FxHashMap<(u32, u32), Option<Inst>> = sites.collect();
        // The model has dropped a row that it does not list.
        let call = |row: &mut Keys| Some(sites.get(&(row.number("bb")?, row.number("offset")?)));
        let call_sites = self.rows(&mut keys, "callSites", |row| {
            let forwarded = row.take("fwdArgRegs", |list| list.list(forwarded_argument));
            let type_ids = row.take("calleeTypeIds", |list| list.list(Node::number));
            Some(call(row)?.map(|&inst| CallSiteInfo {
                inst,
                forwarded_arguments: forwarded.unwrap_or_default(),
                callee_type_ids: type_ids.unwrap_or_default(),
            }))
        });
        let called_globals = self.rows(&mut keys, "calledGlobals", |row| {
            let (callee, flags) = (IrName::new(row.text("callee")?), row.number("flags")?);
            Some(call(row)?.map(|&inst| CalledGlobal { inst, callee, flags }))
        });
        self.rows(&mut keys, "liveins", |row| {
            row.skip(&["reg", "virtual-reg"]);
            Some(())
        });
        let mut info = FunctionInfo {
            alignment: keys.number("alignment").unwrap_or(1).max(1),
            exposes_returns_twice: keys.flag("exposesReturnsTwice"),
            legalized: keys.flag("legalized"),
            reg_bank_selected: keys.flag("regBankSelected"),
            selected: keys.flag("selected"),
            failed_isel: keys.flag("failedISel"),
            tracks_reg_liveness: keys.flag("tracksRegLiveness"),
            has_win_cfi: keys.flag("hasWinCFI"),
            no_phis: keys.take("noPhis", Node::truth),
            is_ssa: keys.take("isSSA", Node::truth),
            no_vregs: keys.take("noVRegs", Node::truth),
            has_fake_uses: keys.take("hasFakeUses", Node::truth),
            calls_eh_return: keys.flag("callsEHReturn"),
            calls_unwind_init: keys.flag("callsUnwindInit"),
            has_eh_cont_target: keys.flag("hasEHContTarget") | keys.flag("hasEHCatchret"),
            has_eh_scopes: keys.flag("hasEHScopes"),
            has_eh_funclets: keys.flag("hasEHFunclets"),
            is_outlined: keys.flag("isOutlined"),
            debug_instr_ref: keys.flag("debugInstrRef"),
            fails_verification: keys.flag("failsVerification"),
            tracks_debug_user_values: keys.flag("tracksDebugUserValues"),
            callee_saved_registers: keys.take("calleeSavedRegisters", |list| list.list(register)),
            frame: self.mapping(&mut keys, "frameInfo", Self::frame),
            entry_values: self.rows(&mut keys, "entry_values", entry_value),
            call_sites: call_sites.into_iter().flatten().collect(),
            called_globals: called_globals.into_iter().flatten().collect(),
            debug_value_substitutions: self.rows(
                &mut keys,
                "debugValueSubstitutions",
                substitution,
            ),
            jump_table_kind: self.mapping(&mut keys, "jumpTable", |_, table| {
                table.skip(&["entries"]);
                table.text("kind").map(Symbol::new)
            }),
            machine_function_info: self.mapping(&mut keys, "machineFunctionInfo", Self::target),
            machine_metadata_nodes: keys
                .take("machineMetadataNodes", |list| list.list(metadata_node))
                .unwrap_or_default(),
            unknown: self.unknown,
        };
        info.unknown.extend(keys.rest().map(|(key, node)| (key.clone(), node.spelled())));
        info.unknown.sort();
        info
    }

    fn note_rest(&mut self, path: &str, keys: &Keys) {
        let rest = keys.rest().map(|(key, node)| (format!("{path}.{key}"), node.spelled()));
        self.unknown.extend(rest);
    }

    fn mapping<T>(&mut self, keys: &mut Keys, key: &str, read: fn(&Self, &mut Keys) -> T) -> T {
        let is_mapping = |node: &&Node| node.is_null() || matches!(node.value, Value::Map(_));
        let node = keys.take(key, |node| Some(node).filter(is_mapping));
        let mut inner = Keys::new(node.map_or(&[], Node::entries));
        let value = read(self, &mut inner);
        self.note_rest(key, &inner);
        value
    }

    fn rows<T>(
        &mut self,
        keys: &mut Keys,
        key: &str,
        read: impl Fn(&mut Keys) -> Option<T>,
    ) -> Vec<T> {
        let nodes = keys.take(key, |list| list.list(Some)).unwrap_or_default();
        let rows = nodes.into_iter().enumerate().filter_map(|(index, node)| {
            let mut row = Keys::new(node.entries());
            let value = read(&mut row);
            if value.is_none() {
                self.unknown.push((format!("{key}.{index}"), node.spelled()));
            } else if row.rest().next().is_some() {
                self.note_rest(&format!("{key}.{index}"), &row);
            }
            value
        });
        rows.collect()
    }

    fn frame(&self, keys: &mut Keys) -> FrameInfo {
        let written = keys.number("maxAlignment").unwrap_or(1);
        FrameInfo {
            is_frame_address_taken: keys.flag("isFrameAddressTaken"),
            is_return_address_taken: keys.flag("isReturnAddressTaken"),
            has_stack_map: keys.flag("hasStackMap"),
            has_patch_point: keys.flag("hasPatchPoint"),
            stack_size: keys.number("stackSize").unwrap_or(0),
            offset_adjustment: keys.number("offsetAdjustment").unwrap_or(0),
            max_alignment: self.object_alignment().max(written),
            adjusts_stack: keys.flag("adjustsStack"),
            has_calls: keys.flag("hasCalls"),
            stack_protector: keys.take("stackProtector", |node| self.object(node)).flatten(),
            function_context: keys.take("functionContext", |node| self.object(node)).flatten(),
            max_call_frame_size: keys.number("maxCallFrameSize").filter(|&it| it != NOT_COMPUTED),
            cv_bytes_of_callee_saved_registers: (keys.number("cvBytesOfCalleeSavedRegisters"))
                .unwrap_or(0),
            has_opaque_sp_adjustment: keys.flag("hasOpaqueSPAdjustment"),
            has_va_start: keys.flag("hasVAStart"),
            has_must_tail_in_var_arg_func: keys.flag("hasMustTailInVarArgFunc"),
            has_tail_call: keys.flag("hasTailCall"),
            is_callee_saved_info_valid: keys.take("isCalleeSavedInfoValid", Node::truth),
            local_frame_size: keys.number("localFrameSize").unwrap_or(0),
            save_points: keys.take("savePoint", |node| self.points(node)).unwrap_or_default(),
            restore_points: keys.take("restorePoint", |node| self.points(node)).unwrap_or_default(),
        }
    }

    /// The largest alignment of an object that lies in the frame's memory.
    fn object_alignment(&self) -> u64 {
        let objects = self.function.stack_objects().map(|object| &self.function[object]);
        let in_memory = objects.filter(|data| {
            let stack = data.stack_id.map(Symbol::as_str);
            data.declared
                && (data.kind == StackKind::VariableSized
                    || matches!(
                        stack,
                        None | Some("scalable-vector" | "scalable-predicate-vector")
                    ))
        });
        in_memory.filter_map(|data| data.alignment).fold(1, u64::max)
    }

    fn entity(&self, node: &Node) -> Option<Entity> {
        let text = node.as_str()?;
        let (name, range) = mentions(text).next().filter(|(_, range)| range.start == 0)?;
        let is_whole = range.end == text.len()
            || text[range.end..].starts_with('.') && !matches!(name, Name::VReg(_));
        self.entities.get(&name).copied().filter(|_| is_whole)
    }

    /// Whether `node` names something that an edit has removed. It is then printed as empty.
    fn is_cleared(&self, node: &Node) -> bool {
        let mut named = node.scalars().filter_map(|(node, _)| self.entity(node));
        named.any(|it| self.function.entity_span(it).is_some() && !self.function.exists(it))
    }

    fn object(&self, node: &Node) -> Option<Option<StackObject>> {
        let Entity::Stack(object) = self.entity(node)? else { return None };
        Some(Some(object).filter(|_| !self.is_cleared(node)))
    }

    fn points(&self, node: &Node) -> Option<Vec<FramePoint>> {
        let block = |node: &Node| match self.entity(node)? {
            Entity::Block(block) => Some(block),
            _ => None,
        };
        if self.is_cleared(node) {
            return Some(Vec::new());
        } else if let Some(block) = block(node) {
            return Some(vec![FramePoint { block, registers: Vec::new() }]);
        }
        node.list(|row| {
            whole(row, |keys| {
                let registers = keys.take("registers", |list| list.list(register));
                let block = keys.take("point", block)?;
                Some(FramePoint { block, registers: registers.unwrap_or_default() })
            })
        })
    }

    fn target(&self, keys: &mut Keys) -> Vec<(String, InfoValue)> {
        let mut pending = Vec::from_iter(keys.rest().map(|(key, node)| (key.clone(), node)));
        *keys = Keys::new(&[]);
        pending.retain(|(_, node)| !self.is_cleared(node));
        let mut scalars = Vec::new();
        while let Some((path, node)) = pending.pop() {
            match &node.value {
                Value::Scalar(text) => {
                    let entity = self.entity(node).map(InfoValue::Entity);
                    scalars.push((path, entity.unwrap_or_else(|| InfoValue::Text(text.clone()))));
                }
                Value::List(items) => pending
                    .extend(items.iter().enumerate().map(|(at, it)| (format!("{path}.{at}"), it))),
                Value::Map(entries) => {
                    pending.extend(entries.iter().map(|(key, it)| (format!("{path}.{key}"), it)));
                }
            }
        }
        scalars.sort_by(|a, b| a.0.cmp(&b.0));
        scalars
    }
}
