//! Reductions of the YAML header, and tidying.

use mirlathe_ir::*;

use crate::edit::{Edit, Picker};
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

impl Edit<'_> {
    fn remove_keys(&mut self, wanted: impl Fn(&str, &Node) -> bool) {
        let header = self.function.header();
        // The table of registers can be long, so it is parsed only if it has no row.
        let is_wanted = |&key: &&str| match key {
            "name" => false,
            "registers" if header.raw(key).is_some_and(|text| text.contains("id")) => false,
            _ => header.get(key).is_some_and(|node| wanted(key, &node)),
        };
        for key in self.pick.among(header.keys().filter(is_wanted)) {
            self.function.header_mut().remove(&[Step::Key(key)]);
        }
    }

    fn remove_inner_keys(&mut self, section: &str, wanted: impl Fn(&str, &Node) -> bool) {
        self.function
            .header_mut()
            .retain_in(section, |key, node| !(wanted(key, node) && self.pick.take()));
    }
}

pub(super) fn defaults(edit: &mut Edit) {
    edit.remove_keys(is_default);
    for section in ["frameInfo", "stack", "fixedStack", "liveins", "constants"] {
        edit.remove_inner_keys(section, is_default);
    }
}

pub(super) fn empty_maps(edit: &mut Edit) {
    edit.remove_keys(|key, node| match key {
        "jumpTable" => node.get("entries").is_none_or(|entries| entries.items().is_empty()),
        _ => {
            node.as_str().is_none()
                && node.children().next().is_none()
                && key != "calleeSavedRegisters"
        }
    });
}

pub(super) fn properties(edit: &mut Edit) {
    edit.remove_keys(|key, _| !TABLES.contains(&key) && key != TARGET_INFO);
}

pub(super) fn frame_info(edit: &mut Edit) {
    edit.remove_inner_keys("frameInfo", |_, _| true);
    for section in ["stack", "fixedStack"] {
        edit.remove_inner_keys(section, |key, _| {
            key.starts_with("debug-info") || key == "local-offset"
        });
    }
}

pub(super) fn target_info(edit: &mut Edit) {
    edit.remove_keys(|key, _| key == TARGET_INFO);
}

pub(super) fn target_keys(edit: &mut Edit) {
    edit.remove_inner_keys(TARGET_INFO, |key, _| key != "reg");
}

/// Classes move to the definitions. A register with a hint, or in `liveins:`, keeps its row.
pub(super) fn register_table(edit: &mut Edit) {
    let function = &*edit.function;
    let mut named: Vec<VReg> =
        function.live_ins().iter().filter_map(|live_in| live_in.vreg).collect();
    named.extend(function.vregs().filter_map(|vreg| function[vreg].hint?.as_virt()));
    let is_free = |&vreg: &VReg| {
        function[vreg].declared && function[vreg].hint.is_none() && !named.contains(&vreg)
    };
    let free: Vec<VReg> = function.vregs().filter(is_free).collect();
    if !free.is_empty() && edit.pick.take() {
        free.into_iter().for_each(|vreg| edit.function[vreg].declared = false);
    }
}

/// Named registers keep their names.
pub(super) fn renumber(edit: &mut Edit) {
    if !edit.pick.take() {
        return;
    }
    let function = &mut *edit.function;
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
