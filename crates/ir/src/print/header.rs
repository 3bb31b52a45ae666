//! Brings the YAML tables up to date with the model, changing as little text as it can.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::stale::{Stale, is_listed};
use crate::read::{Name, mentions};
use crate::yaml::{self, Splices, quoted};
use crate::*;

/// A row's keys and values, as YAML. A key with no value is written only if the row has it already.
type Fields = Vec<(&'static str, Option<String>)>;

/// A row that the model wants.
struct Row {
    /// Its `id` and its fields when it was read; `None` if it is new.
    old: Option<(u32, Fields)>,
    new: Fields,
}

/// The keys in order, each with its text. That of `body` is empty.
pub(super) fn sections(function: &Function, stale: &Stale) -> Vec<(&'static str, String)> {
    let mut header = function.header.clone();
    let tables = ["registers", "fixedStack", "stack", "constants", "jumpTable"];
    let mut rows: FxHashMap<&str, Vec<Row>> = FxHashMap::default();
    for key in tables.into_iter().filter(|_| function.edited || !stale.renamed.is_empty()) {
        let wanted = wanted_rows(function, stale, key);
        if wanted.iter().any(|row| row.old.is_none()) {
            header.ensure(key);
        }
        rows.insert(key, wanted);
    }
    if !function.live_ins.is_empty() {
        header.ensure("liveins");
    }
    let texts = header.sections.iter().map(|section| {
        let (key, text) = (section.key.as_str(), header.text(section));
        let text = match key {
            "body" => Cow::Borrowed(""),
            _ if rows.is_empty() => Cow::Borrowed(text),
            _ => update(function, stale, key, text, rows.get(key)).unwrap_or(Cow::Borrowed(text)),
        };
        (key, text.into_owned())
    });
    texts.collect()
}

fn update<'a>(
    function: &'a Function,
    stale: &Stale,
    key: &str,
    text: &'a str,
    rows: Option<&Vec<Row>>,
) -> Option<Cow<'a, str>> {
    let mut splices = Splices::new(text, function.source.newline());
    let node = || yaml::parse_entry(text).ok();
    match (key, rows) {
        ("jumpTable", Some(rows)) => {
            let node = node()?;
            match node.get("entries") {
                Some(entries) => update_rows(&mut splices, entries, rows),
                None if rows.is_empty() => {}
                None => {
                    let rows: Vec<String> = rows.iter().map(|row| flow_map(&row.new)).collect();
                    let kind = node.text("kind").unwrap_or("block-address");
                    let entries = rows.join(", ");
                    splices.replace(&node, &format!("{{ kind: {kind}, entries: [ {entries} ] }}"));
                }
            }
        }
        (_, Some(rows)) => update_rows(&mut splices, &node()?, rows),
        ("liveins", _) => update_live_ins(function, &mut splices, &node()?),
        ("callSites" | "calledGlobals", _) => update_call_sites(function, &mut splices, &node()?),
        ("frameInfo" | "machineFunctionInfo", _) if text.contains('%') => {
            update_mentions(function, stale, &mut splices, &node()?);
        }
        _ => return None,
    }
    Some(splices.apply())
}

fn flow_map(fields: &Fields) -> String {
    let entries =
        fields.iter().filter_map(|(key, value)| Some(format!("{key}: {}", value.as_ref()?)));
    format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
}

fn update_rows(splices: &mut Splices, list: &Node, rows: &[Row]) {
    let by_id: FxHashMap<u32, (&Fields, &Fields)> = (rows.iter())
        .filter_map(|row| row.old.as_ref().map(|(id, old)| (*id, (old, &row.new))))
        .collect();
    let keep = list.items().iter().map(|item| {
        let id = item.text("id").and_then(|id| id.parse().ok());
        let Some((old, new)) = id.and_then(|id| by_id.get(&id)) else { return id.is_none() };
        for ((key, value), _) in new.iter().zip(*old).filter(|(new, old)| new != old) {
            match value {
                Some(value) => splices.set(item, key, value),
                None if item.get(key).is_none() => {}
                None => splices.set(item, key, empty_value(key)),
            }
        }
        true
    });
    let keep: Vec<bool> = keep.collect();
    let added = rows.iter().filter(|row| row.old.is_none()).map(|row| flow_map(&row.new));
    splices.rewrite_items(list, &keep, &added.collect::<Vec<_>>());
}

fn empty_value(key: &str) -> &'static str {
    match key {
        "stack-id" => "default",
        "alignment" => "1",
        "size" | "offset" | "local-offset" => "0",
        "isImmutable" | "isAliased" | "isTargetSpecific" => "false",
        "callee-saved-restored" => "true",
        "flags" => "[]",
        _ => "''",
    }
}

fn wanted_rows(function: &Function, stale: &Stale, key: &str) -> Vec<Row> {
    match key {
        "registers" => register_rows(function),
        "constants" => constant_rows(function),
        "jumpTable" => jump_table_rows(function, stale),
        _ => stack_rows(function, key == "fixedStack"),
    }
}

fn register_rows(function: &Function) -> Vec<Row> {
    let fields = |data: &VRegData, name_of: &dyn Fn(VReg) -> VRegName| -> Option<(u32, Fields)> {
        let VRegName::Number(id) = data.name else { return None };
        let hint = data.hint.map(|hint| match hint {
            Reg::None => "'$noreg'".to_owned(),
            Reg::Phys(name) => format!("'${name}'"),
            Reg::Virt(vreg) => format!("'{}'", name_of(vreg)),
        });
        let class = data.class.map(|class| class.to_string());
        let flags = Vec::from_iter(data.flags.iter().map(|flag| flag.as_str())).join(", ");
        let flags = (!flags.is_empty()).then(|| format!("[ {flags} ]"));
        let fields = vec![
            ("id", Some(id.to_string())),
            ("class", class),
            ("preferred-register", hint),
            ("flags", flags),
        ];
        Some((id, fields))
    };
    let old_name = |vreg| function.vregs.original(vreg).unwrap_or(&function[vreg]).name;
    let rows = function.vregs().filter(|&vreg| is_listed(&function[vreg])).filter_map(|vreg| {
        let old = function.vregs.original(vreg).filter(|old| old.declared);
        let (_, new) = fields(&function[vreg], &|vreg| function[vreg].name)?;
        Some(Row { old: old.and_then(|old| fields(old, &old_name)), new })
    });
    rows.collect()
}

fn stack_rows(function: &Function, fixed: bool) -> Vec<Row> {
    let fields = |data: &StackObjectData| -> Fields {
        let sized = data.kind != StackKind::VariableSized;
        // The model knows only whether there is a variable, so it can only take one away.
        let variable = || data.has_debug_variable.then(|| "''".to_owned());
        vec![
            ("id", Some(data.id.to_string())),
            ("name", data.name.map(|name| quoted(name.as_str()))),
            ("type", Some(data.kind.word().to_owned())),
            ("offset", Some(data.offset.to_string())),
            ("size", sized.then(|| data.size.to_string())),
            ("alignment", data.alignment.map(|bytes| bytes.to_string())),
            ("stack-id", data.stack_id.map(|id| id.to_string())),
            ("isImmutable", data.is_immutable.then(|| "true".to_owned())),
            ("isAliased", data.is_aliased.then(|| "true".to_owned())),
            ("callee-saved-register", data.saved_register.map(|name| format!("'${name}'"))),
            ("callee-saved-restored", data.is_never_restored.then(|| "false".to_owned())),
            ("local-offset", data.local_offset.map(|offset| offset.to_string())),
            ("debug-info-variable", variable()),
            ("debug-info-expression", variable()),
            ("debug-info-location", variable()),
        ]
    };
    let wanted = |data: &StackObjectData| data.declared && data.fixed == fixed;
    let rows = function.stack_objects().filter(|&object| wanted(&function[object])).map(|object| {
        let old = function.objects.original(object).filter(|old| wanted(old));
        Row { old: old.map(|old| (old.id, fields(old))), new: fields(&function[object]) }
    });
    rows.collect()
}

fn constant_rows(function: &Function) -> Vec<Row> {
    let fields = |data: &ConstantData| -> Fields {
        vec![
            ("id", Some(data.id.to_string())),
            ("value", Some(quoted(&data.value))),
            ("alignment", data.alignment.map(|bytes| bytes.to_string())),
            ("isTargetSpecific", data.is_target_specific.then(|| "true".to_owned())),
        ]
    };
    let rows =
        function.constants().filter(|&constant| function[constant].declared).map(|constant| {
            let old = function.constants.original(constant).filter(|old| old.declared);
            Row { old: old.map(|old| (old.id, fields(old))), new: fields(&function[constant]) }
        });
    rows.collect()
}

fn jump_table_rows(function: &Function, stale: &Stale) -> Vec<Row> {
    let rows = function.jump_tables().filter(|&table| function[table].declared).map(|table| {
        let data = &function[table];
        let names = data.blocks.iter().map(|&block| format!("'%bb.{}'", function[block].number));
        let blocks = format!("[ {} ]", names.collect::<Vec<_>>().join(", "));
        let renamed =
            data.blocks.iter().any(|&block| stale.renamed.contains(&Entity::Block(block)));
        let old = function.jump_tables.original(table).filter(|old| old.declared).map(|old| {
            let same = (old.blocks == data.blocks && !renamed).then(|| blocks.clone());
            (old.id, vec![("id", Some(old.id.to_string())), ("blocks", same)])
        });
        Row { old, new: vec![("id", Some(data.id.to_string())), ("blocks", Some(blocks))] }
    });
    rows.collect()
}

fn update_live_ins(function: &Function, splices: &mut Splices, list: &Node) {
    let name = |live_in: &FunctionLiveIn| live_in.vreg.map(|vreg| function[vreg].name.to_string());
    let mut wanted = function.live_ins.iter().peekable();
    let keep = list.items().iter().map(|item| {
        let reg = item.text("reg").unwrap_or("").trim().trim_start_matches('$');
        let Some(live_in) = wanted.next_if(|live_in| live_in.reg == reg) else { return false };
        let name = name(live_in);
        if item.text("virtual-reg") != name.as_deref() {
            splices.set(item, "virtual-reg", &quoted(&name.unwrap_or_default()));
        }
        true
    });
    let keep: Vec<bool> = keep.collect();
    let added = wanted.map(|live_in| {
        let (reg, vreg) = (format!("'${}'", live_in.reg), name(live_in).map(|name| quoted(&name)));
        flow_map(&vec![("reg", Some(reg)), ("virtual-reg", vreg)])
    });
    splices.rewrite_items(list, &keep, &added.collect::<Vec<_>>());
}

fn update_call_sites(function: &Function, splices: &mut Splices, list: &Node) {
    let layout = &function.layout;
    let mut places: FxHashMap<Inst, Option<(u32, u32)>> =
        function.call_sites.iter().filter_map(|site| Some((site.inst?, None))).collect();
    for (block, position) in layout.blocks().zip(0..) {
        for (inst, offset) in layout.insts(block).zip(0..) {
            places.entry(inst).and_modify(|place| *place = Some((position, offset)));
        }
    }
    let sites: FxHashMap<(u32, u32), Option<Inst>> =
        function.call_sites.iter().map(|site| (site.written, site.inst)).collect();
    let keep = list.items().iter().map(|item| {
        let number = |key| item.text(key).and_then(|text| text.parse::<u32>().ok());
        let Some(written) = number("bb").zip(number("offset")) else { return true };
        let Some(&inst) = sites.get(&written) else { return false };
        let Some(place) = inst.map_or(Some(written), |inst| *places.get(&inst)?) else {
            return false;
        };
        for (key, old, new) in [("bb", written.0, place.0), ("offset", written.1, place.1)] {
            if old != new {
                splices.set(item, key, &new.to_string());
            }
        }
        true
    });
    let keep: Vec<bool> = keep.collect();
    splices.rewrite_items(list, &keep, &[]);
}

fn update_mentions(function: &Function, stale: &Stale, splices: &mut Splices, map: &Node) {
    let known: FxHashMap<Name, (Entity, bool)> = (function.mentions.iter())
        .filter_map(|&(entity, _)| {
            let existed = function.entity_span(entity).is_some();
            Some((function.name_as_read(entity)?, (entity, existed)))
        })
        .collect();
    for (_, value) in map.entries() {
        let named = value.scalars().filter_map(|(node, text)| {
            let (name, _) = mentions(text).next().filter(|(_, range)| range.start == 0)?;
            Some((node, *known.get(&name)?))
        });
        let named: Vec<_> = named.collect();
        if named.iter().any(|&(_, (entity, existed))| existed && !function.exists(entity)) {
            splices.replace(value, if value.as_str().is_some() { "''" } else { "[]" });
            continue;
        }
        for (node, (entity, _)) in named {
            if stale.renamed.contains(&entity) {
                splices.replace(node, &quoted(&function.name_of(entity)));
            }
        }
    }
}
