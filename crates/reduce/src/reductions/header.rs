//! Reductions of the YAML header, and tidying.

use mirlathe_ir::*;

use crate::edit::Picker;
use crate::score::numbered_vregs;

/// The keys whose rows belong to the model and to other reductions.
const TABLES: [&str; 8] = [
    "registers",
    "liveins",
    "stack",
    "fixedStack",
    "constants",
    "jumpTable",
    "callSites",
    "calledGlobals",
];
const TARGET_INFO: &str = "machineFunctionInfo";

fn remove_keys(function: &mut Function, pick: &mut Picker, wanted: impl Fn(&str, &Node) -> bool) {
    let header = function.header();
    // The table of registers can be long, so it is parsed only if it has no row.
    let is_wanted = |&key: &&str| match key {
        "name" => false,
        "registers" if header.raw(key).is_some_and(|text| text.contains("id")) => false,
        _ => header.get(key).is_some_and(|node| wanted(key, &node)),
    };
    for key in pick.among(header.keys().filter(is_wanted)) {
        function.header_mut().remove(&[Step::Key(key)]);
    }
}

fn remove_inner_keys(
    function: &mut Function,
    pick: &mut Picker,
    section: &str,
    wanted: impl Fn(&str, &Node) -> bool,
) {
    function.header_mut().retain_in(section, |key, node| !(wanted(key, node) && pick.take()));
}

/// Drops the YAML that says nothing: default values, and rows that only give a register's class.
pub fn tidy(function: &mut Function) {
    defaults(function, &mut Picker::new(0..usize::MAX));
    plain_rows(function, &mut Picker::new(0..1));
    let has_rows = function.vregs().any(|vreg| function[vreg].declared);
    if !has_rows {
        function.header_mut().remove(&[Step::Key("registers")]);
    }
}

pub(super) fn defaults(function: &mut Function, pick: &mut Picker) {
    remove_keys(function, pick, is_default);
    for section in ["frameInfo", "stack", "fixedStack", "liveins", "constants"] {
        remove_inner_keys(function, pick, section, is_default);
    }
}

pub(super) fn empty_maps(function: &mut Function, pick: &mut Picker) {
    remove_keys(function, pick, |key, node| match key {
        "jumpTable" => node.get("entries").is_none_or(|entries| entries.items().is_empty()),
        _ => {
            node.as_str().is_none()
                && node.children().next().is_none()
                && key != "calleeSavedRegisters"
        }
    });
}

pub(super) fn properties(function: &mut Function, pick: &mut Picker) {
    remove_keys(function, pick, |key, _| !TABLES.contains(&key) && key != TARGET_INFO);
}

pub(super) fn frame_info(function: &mut Function, pick: &mut Picker) {
    remove_inner_keys(function, pick, "frameInfo", |_, _| true);
    for section in ["stack", "fixedStack"] {
        remove_inner_keys(function, pick, section, |key, _| {
            key.starts_with("debug-info") || key == "local-offset"
        });
    }
}

pub(super) fn target_info(function: &mut Function, pick: &mut Picker) {
    remove_keys(function, pick, |key, _| key == TARGET_INFO);
}

pub(super) fn target_keys(function: &mut Function, pick: &mut Picker) {
    remove_inner_keys(function, pick, TARGET_INFO, |key, _| key != "reg");
}

/// The registers whose rows can go. One with a hint keeps its row, and so does one that the header names.
fn free_rows(function: &Function) -> Vec<VReg> {
    let mut named: Vec<VReg> =
        function.live_ins().iter().filter_map(|live_in| live_in.vreg).collect();
    named.extend(function.vregs().filter_map(|vreg| function[vreg].hint?.as_virt()));
    let is_free = |&vreg: &VReg| {
        function[vreg].declared
            && function[vreg].hint.is_none()
            && !named.contains(&vreg)
            && !function.is_pinned(Entity::VReg(vreg))
    };
    function.vregs().filter(is_free).collect()
}

fn says_more(data: &VRegData) -> bool {
    !data.flags.is_empty() || data.fields().other_keys.is_some()
}

/// The classes move to the definitions, all at once.
fn plain_rows(function: &mut Function, pick: &mut Picker) {
    let mut free = free_rows(function);
    free.retain(|&vreg| !says_more(&function[vreg]));
    if !free.is_empty() && pick.take() {
        free.into_iter().for_each(|vreg| function[vreg].declared = false);
    }
}

pub(super) fn register_table(function: &mut Function, pick: &mut Picker) {
    plain_rows(function, pick);
    for vreg in pick.among(free_rows(function).into_iter().filter(|&it| says_more(&function[it]))) {
        function[vreg].declared = false;
    }
}

pub(super) fn numbers(function: &mut Function, pick: &mut Picker) {
    if pick.take() {
        renumber(function);
    }
}

/// Numbers registers, blocks and stack objects in order. Named registers keep their names.
pub fn renumber(function: &mut Function) {
    function.forget_unused_vregs(function.vregs());
    let is_named = |&(_, name): &(VReg, VRegName)| matches!(name, VRegName::Named(_));
    let named: Vec<_> =
        function.vregs().map(|vreg| (vreg, function[vreg].name)).filter(is_named).collect();
    function.renumber_vregs_in(numbered_vregs(function));
    named.into_iter().for_each(|(vreg, name)| function[vreg].name = name);
    function.renumber_blocks();
    let objects: Vec<_> = function
        .stack_objects()
        .filter(|&it| function[it].declared && !function[it].fixed)
        .collect();
    if !objects.iter().any(|&object| function.is_pinned(Entity::Stack(object))) {
        (0..).zip(objects).for_each(|(id, object)| function[object].id = id);
    }
}

/// Drops the blank lines that removed things have left, and keeps one above each later block.
pub(super) fn blank_lines(module: &mut Module, pick: &mut Picker) {
    if !pick.take() {
        return;
    }
    let mut text = String::new();
    for line in module.source().text().lines().filter(|line| !line.trim().is_empty()) {
        let is_label = line.trim_start().starts_with("bb.") && !text.ends_with("|\n");
        text.extend([if is_label { "\n" } else { "" }, line, "\n"]);
    }
    if let Ok(tidied) = Module::parse(module.source().name(), text) {
        *module = tidied;
    }
}
