//! Repairs what llc writes but cannot read, on any target.

use rustc_hash::FxHashMap;

use crate::yaml::quoted;
use crate::{
    Function, Inst, InstData, MemAttribute, Metadata, Operand, OperandKind, Place, StackObject,
    Step,
};

const VARIABLE_KEYS: [&str; 3] =
    ["debug-info-variable", "debug-info-expression", "debug-info-location"];

impl Function {
    /// Makes a function that llc wrote readable to llc. One that is readable stays as it is.
    #[doc(hidden)]
    pub fn repair(&mut self) {
        self.repair_call_sites();
        self.repair_names();
        self.repair_shared_objects();
        self.quote_object_names();
        self.drop_unnumbered_metadata();
    }

    /// llc leaves a name with a comma bare, where the comma ends it.
    fn quote_object_names(&mut self) {
        let has_comma = |name: &str| name.contains(',');
        let mut names = self.stack_objects().filter_map(|object| self[object].name);
        let table = names.any(|name| has_comma(name.as_str())).then(|| self.header.get("stack"));
        let Some(table) = table.flatten() else { return };
        for (index, row) in table.items().iter().enumerate() {
            if let Some(name) = row.text("name").filter(|name| has_comma(name)) {
                let path = [Step::Key("stack"), Step::Index(index), Step::Key("name")];
                self.header_mut().set(&path, &quoted(name));
            }
        }
    }

    /// Of a node that a pass has made, such as the `!range` of a narrowed load, llc writes only the
    /// address. What it said is lost, and the access is right without it.
    fn drop_unnumbered_metadata(&mut self) {
        let is_lost = |attribute: &MemAttribute| {
            matches!(attribute, MemAttribute::Metadata(_, Metadata::Inline(text))
                if text.as_str().starts_with("<0x"))
        };
        let has_lost =
            |&inst: &Inst| self[inst].memory.iter().any(|it| it.attributes.iter().any(is_lost));
        for inst in self.layout.all_insts().filter(has_lost).collect::<Vec<_>>() {
            self[inst].memory.iter_mut().for_each(|it| it.attributes.retain(|it| !is_lost(it)));
        }
    }

    /// Where several variables share a stack object, llc runs their metadata together, as in
    /// `'!7!9'`. The row keeps the first. Each other gets a debug value in each block that names
    /// the object.
    fn repair_shared_objects(&mut self) {
        let objects =
            self.stack_objects().filter(|&it| self[it].has_debug_variable && !self[it].fixed);
        let objects: FxHashMap<String, StackObject> =
            objects.map(|it| (self[it].id.to_string(), it)).collect();
        let Some(table) = (!objects.is_empty()).then(|| self.header.get("stack")).flatten() else {
            return;
        };
        let mut displaced = FxHashMap::<StackObject, Vec<InstData>>::default();
        for (index, row) in table.items().iter().enumerate() {
            let lists = VARIABLE_KEYS.map(|key| split_nodes(row.text(key).unwrap_or("")));
            let is_shared =
                lists[0].len() > 1 && lists.iter().all(|list| list.len() == lists[0].len());
            let Some(&object) = row.text("id").and_then(|id| objects.get(id)).filter(|_| is_shared)
            else {
                continue;
            };
            for (key, list) in VARIABLE_KEYS.iter().zip(&lists) {
                let path = [Step::Key("stack"), Step::Index(index), Step::Key(key)];
                self.header_mut().set(&path, &format!("'{}'", list[0]));
            }
            let value = |at| debug_value(object, lists.each_ref().map(|list: &Vec<&str>| list[at]));
            displaced.insert(object, (1..lists[0].len()).map(value).collect());
        }
        if !displaced.is_empty() {
            self.insert_before_mentions(&displaced);
        }
    }

    fn insert_before_mentions(&mut self, values: &FxHashMap<StackObject, Vec<InstData>>) {
        let (mut places, mut last_block) = (Vec::new(), FxHashMap::default());
        for inst in
            self.layout.all_insts().filter(|&inst| !self[inst].bundled && !self[inst].is_phi())
        {
            let block = self.layout.block_of(inst);
            for operand in &self[inst].operands {
                if let OperandKind::Stack(object) = operand.kind
                    && let Some(values) = values.get(&object)
                    && last_block.insert(object, block) != Some(block)
                {
                    places.extend(values.iter().map(|value| (inst, value.clone())));
                }
            }
        }
        for (inst, value) in places {
            self.insert_inst(Place::Before(inst), value);
        }
    }
}

/// Metadata nodes that stand side by side. One may hold others, in parentheses.
fn split_nodes(text: &str) -> Vec<&str> {
    let mut depth = 0i64;
    let starts = text.bytes().enumerate().filter_map(|(at, byte)| {
        depth += i64::from(byte == b'(') - i64::from(byte == b')');
        (byte == b'!' && depth == 0).then_some(at)
    });
    let bounds: Vec<usize> = starts.chain([text.len()]).collect();
    bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn debug_value(object: StackObject, nodes: [&str; 3]) -> InstData {
    let [variable, expression, location] = nodes.map(|text| {
        text[1..].parse().map_or_else(|_| Metadata::Inline(text.into()), Metadata::Numbered)
    });
    let place = [OperandKind::Stack(object), OperandKind::Imm(0)];
    let kinds = place.into_iter().chain([variable, expression].map(OperandKind::Metadata));
    InstData {
        debug_location: Some(location),
        ..InstData::new("DBG_VALUE", kinds.map(Operand::from))
    }
}
