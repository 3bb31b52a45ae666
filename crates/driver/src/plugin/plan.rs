//! What the plug-in is asked to do. `plugin/main.cpp` gives the syntax.

use crate::handover::Point;

#[derive(Debug, Default)]
pub(crate) struct Plan {
    lines: Vec<String>,
}

impl Plan {
    /// Each function is to be sent for edits at the earliest of `places`. Returns the point's number.
    pub(crate) fn edit(&mut self, places: &[Point]) -> usize {
        self.point("edit", places)
    }

    /// The same for MIR that llc can read. Points at one place take turns in the order of the plan.
    pub(crate) fn keep(&mut self, places: &[Point]) -> usize {
        self.point("keep", places)
    }

    /// LLVM's `pass` is to be left out.
    pub(crate) fn remove(&mut self, pass: &str) {
        self.lines.push(format!("remove {pass}"));
    }

    /// LLVM's `pass` is to be left out for the functions to which an edit has given their registers.
    pub(crate) fn bypass(&mut self, pass: &str) {
        self.lines.push(format!("bypass {pass}"));
    }

    /// Each function is to be sent after each pass that changes it.
    pub(crate) fn watch(&mut self) {
        self.lines.push("watch".to_owned());
    }

    fn point(&mut self, verb: &str, places: &[Point]) -> usize {
        let with_instance = |place: &Point| {
            let text = place.to_string();
            let has_one = text.rsplit_once(',').is_some_and(|(_, end)| end.parse::<u32>().is_ok());
            if has_one { text } else { text + ",0" }
        };
        let places: Vec<String> = places.iter().map(with_instance).collect();
        self.lines.push(format!("{verb} {}", places.join("|")));
        self.lines.len() - 1
    }

    pub(super) fn text(&self) -> String {
        self.lines.join("\n")
    }
}
