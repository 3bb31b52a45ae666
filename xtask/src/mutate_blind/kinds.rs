//! The kinds of change that have no meaning, and names for all others.
//!
//! A kind tells what a mutant looks like, and proves nothing: the checker must still refuse those of
//! it that are wrong. But it may pass no mutant that is of none.

use mirlathe_ir::{Inst, InstData, MemOperand, Module, Operand, Reg, RegOperand, VReg};
use mirlathe_targets::Properties;

use super::code::Code;
use super::mutations::{Edit, Mutant, Zone};
use super::specimen::Specimen;

/// A kind of change that `check` may call equivalent.
#[derive(Debug)]
pub(super) struct Harmless {
    /// Its name in the list of what has no meaning, in `docs/check.md`.
    name: &'static str,
    applies: fn(&Change) -> bool,
}

/// The first that applies is a mutant's kind.
const HARMLESS: &[Harmless] = &[
    Harmless {
        name: "liveness-flags",
        applies: |it| it.zone == Zone::Body && it.only_words("killed dead renamable"),
    },
    Harmless { name: "live-ins", applies: |it| it.key() == "liveins" },
    Harmless {
        name: "branch-weights",
        applies: |it| {
            it.key() == "successors"
                && (it.old().starts_with("0x")
                    || matches!(it.edit, Edit::SwapOperands | Edit::Delete))
        },
    },
    Harmless {
        name: "block-alignment",
        applies: |it| it.key() == "bb" && (it.only_words("align") || it.word_before() == "align"),
    },
    Harmless {
        name: "raised-alignment",
        applies: |it| {
            it.zone == Zone::Header
                && matches!(it.word_before(), "alignment" | "maxAlignment")
                && it.grows()
        },
    },
    Harmless {
        name: "spill-slots",
        applies: |it| it.zone == Zone::Header && it.line.contains("type: spill-slot"),
    },
    Harmless {
        name: "hints",
        applies: |it| {
            it.word_before() == "preferred-register"
                || it.only_words("non-temporal nomerge unpredictable")
        },
    },
    Harmless {
        name: "lost-flags",
        applies: |it| {
            it.loses(
                "nsw nuw exact disjoint nneg nusw samesign inbounds nofpexcept noconvergent undef",
            ) || it.loses("nnan ninf nsz arcp contract afn reassoc")
        },
    },
    Harmless {
        name: "lost-memory-claims",
        applies: |it| {
            it.loses("!tbaa !alias.scope !noalias !range invariant dereferenceable from into on")
                || it.loses("::")
                    && it.inst.is_some_and(|inst| {
                        !it.before.function[inst].memory.iter().any(MemOperand::is_ordered)
                    })
                || it.zone == Zone::Body && it.word_before() == "align" && !it.grows()
        },
    },
    Harmless {
        name: "careful-header",
        applies: |it| it.zone == Zone::Header && (it.old(), it.put()) == ("false", "true"),
    },
    Harmless {
        name: "stage-keys",
        applies: |it| {
            it.zone == Zone::Header
                && matches!(it.key(), "noVRegs" | "noPhis" | "isSSA" | "tracksRegLiveness")
        },
    },
    Harmless {
        name: "careful-code",
        applies: |it| {
            it.zone == Zone::Body
                && (matches!(
                    it.put().trim(),
                    "volatile" | "early-clobber" | "machine-block-address-taken"
                ) || it.pair().is_some_and(|[old, new]| {
                    it.before.has_mask(old)
                        && it.changed_operand().is_some_and(|at| {
                            it.after.function[new]
                                .operands
                                .get(at)
                                .is_some_and(Operand::is_register_mask)
                        })
                }))
        },
    },
    Harmless {
        name: "module-notes",
        applies: |it| {
            it.zone == Zone::Ir
                && (it.key().starts_with('!')
                    || it.key() == "declare" && it.line.contains("@llvm."))
        },
    },
    Harmless {
        name: "same-immediate",
        applies: |it| {
            let numbers = it.old().parse::<i64>().ok().zip(it.put().parse::<i64>().ok());
            it.zone == Zone::Body && numbers.is_some_and(|(old, new)| old as u8 == new as u8)
        },
    },
    Harmless {
        name: "no-value",
        applies: |it| {
            it.inst.is_some_and(|inst| it.before.has_no_value(inst))
                || it
                    .changed_register()
                    .is_some_and(|[old, _]| it.before.is_never_given_a_value(old.reg))
        },
    },
    Harmless {
        name: "last-restore",
        applies: |it| {
            *it.edit == Edit::Delete
                && it.inst.is_some_and(|inst| it.before.only_restores_before_end(inst))
        },
    },
    Harmless {
        name: "register-class",
        applies: |it| {
            it.word_before() == "class" || *it.edit == Edit::Delete && it.key() == "registers"
        },
    },
    Harmless {
        name: "unreachable",
        applies: |it| {
            *it.edit == Edit::Repeat
                && it.inst.is_some_and(|inst| it.before.is(inst, Properties::BARRIER))
        },
    },
    Harmless { name: "dead-code", applies: |it| it.is_dead_code() },
    Harmless { name: "dead-result", applies: |it| it.is_dead_result() },
    Harmless {
        name: "undef-operand",
        applies: |it| {
            it.changed_register()
                .is_some_and(|[old, new]| old.is_use() && old.is_undef() && new.is_undef())
        },
    },
    Harmless {
        name: "implicit-use",
        applies: |it| {
            it.zone == Zone::Body && it.old().is_empty() && it.put().starts_with("implicit $")
        },
    },
    Harmless {
        name: "idle-def",
        applies: |it| {
            let is_kill = it.inst.is_some_and(|inst| it.before.function[inst].opcode == "KILL");
            it.zone == Zone::Body && it.old().is_empty() && it.put().starts_with("implicit-def $")
                || it
                    .changed_register()
                    .is_some_and(|[old, _]| old.is_def() && (old.is_implicit() || is_kill))
        },
    },
    Harmless {
        name: "commuted",
        applies: |it| {
            *it.edit == Edit::SwapOperands && it.inst.is_some_and(|inst| it.before.commutes(inst))
        },
    },
    Harmless {
        name: "reordered",
        applies: |it| {
            it.crossings().is_some_and(|pairs| {
                pairs
                    .iter()
                    .all(|&[a, b]| it.before.are_independent(a, b) && !it.before.may_conflict(a, b))
            })
        },
    },
    Harmless {
        name: "reordered-accesses",
        applies: |it| {
            it.crossings()
                .is_some_and(|pairs| pairs.iter().all(|&[a, b]| it.before.are_independent(a, b)))
        },
    },
    Harmless {
        name: "reordered-moves",
        applies: |it| {
            let ends = it.crossings().and_then(|pairs| pairs.last().copied());
            ends.is_some_and(|ends| ends.into_iter().all(|inst| it.before.has_meaning(inst)))
        },
    },
    Harmless {
        name: "repeated",
        applies: |it| {
            let is_idempotent = |inst| {
                it.before.is_pure(inst) && !it.before.feeds(inst, inst)
                    || it.before.is_mask_logic(inst)
            };
            match it.edit {
                Edit::Repeat => it.inst.is_some_and(is_idempotent),
                Edit::Delete => it.inst.is_some_and(|inst| it.before.is_needless(inst)),
                _ => false,
            }
        },
    },
    Harmless { name: "same-value", applies: |it| it.reads_a_copy() },
    Harmless {
        name: "same-mask",
        applies: |it| {
            it.changed_register().is_some_and(|[old, _]| old.is_use())
                && it.inst.is_some_and(|inst| it.before.is_mask_logic(inst))
        },
    },
    Harmless {
        name: "another-opcode",
        applies: |it| {
            it.pair().is_some_and(|[old, new]| {
                it.before.function[old].opcode == it.old()
                    && it.before.has_meaning(old)
                    && it.after.has_meaning(new)
            })
        },
    },
    Harmless {
        name: "another-move",
        applies: |it| {
            it.pair().is_some_and(|[old, new]| {
                it.before.is_move(old)
                    && it.after.is_move(new)
                    && it.before.function[old].opcode == it.old()
            })
        },
    },
    Harmless {
        name: "wider-access",
        applies: |it| {
            let bits = |word: &str| word.strip_prefix('s')?.parse::<u32>().ok();
            it.zone == Zone::Body
                && bits(it.old()).zip(bits(it.put())).is_some_and(|(old, new)| old < new)
        },
    },
    // The shape of these says little, so it is the run that judges them.
    Harmless {
        name: "same-result",
        applies: |it| {
            it.pair().is_some_and(|[old, new]| {
                let (old, new) = (&it.before.function[old], &it.after.function[new]);
                old.flags == new.flags && old.memory == new.memory
            })
        },
    },
    Harmless {
        name: "same-effects",
        applies: |it| {
            matches!(it.edit, Edit::Repeat | Edit::Delete | Edit::Swap(_))
                && it.inst.is_some_and(|inst| {
                    !it.before.function[inst].memory.iter().any(MemOperand::is_ordered)
                })
        },
    },
];

/// A harmless kind, or a description by which mutants of no such kind are grouped.
pub(super) type Kind = Result<&'static Harmless, String>;

pub(super) fn name(kind: &Kind) -> &str {
    kind.as_ref().map_or_else(String::as_str, |kind| kind.name)
}

/// A mutant beside its original.
struct Change<'a> {
    before: Code<'a>,
    after: Code<'a>,
    zone: Zone,
    edit: &'a Edit,
    /// The line before the edit and after it, and its number.
    line: &'a str,
    new_line: &'a str,
    number: usize,
    /// The original's instruction on that line.
    inst: Option<Inst>,
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or("")
}

impl Change<'_> {
    fn old(&self) -> &str {
        if let Edit::Replace { old, .. } = self.edit { old } else { "" }
    }

    fn put(&self) -> &str {
        if let Edit::Replace { new, .. } = self.edit { new } else { "" }
    }

    /// Whether words of `list`, or clauses that begin with one, are all that came or went.
    fn only_words(&self, list: &str) -> bool {
        let is_listed =
            |text: &str| text.is_empty() || list.split(' ').any(|it| it == first_word(text));
        let is_operand = |text: &str| text.contains(['$', '%']);
        matches!(self.edit, Edit::Replace { .. })
            && [self.old(), self.put()].into_iter().all(|it| is_listed(it) && !is_operand(it))
    }

    fn loses(&self, list: &str) -> bool {
        let is_listed = list.split(' ').any(|it| it == first_word(self.old()));
        let adds_nothing = self.put().is_empty()
            || matches!(self.put(), "nomerge" | "unpredictable")
            || self.line.split(' ').any(|word| word == self.put());
        self.zone == Zone::Body && adds_nothing && is_listed && !self.old().starts_with("undef ")
    }

    fn grows(&self) -> bool {
        self.put().parse::<u64>().ok() > self.old().parse().ok()
    }

    /// The first word of the line, or in the header that of the top-level key above it.
    fn key(&self) -> &str {
        let lines = self.before.function.source().text().lines().take(self.number + 1);
        let top = lines.filter(|it| self.zone == Zone::Header && !it.starts_with(' ')).last();
        first_word(top.unwrap_or(self.line)).split([':', '.']).next().unwrap_or("")
    }

    /// The word in front of the changed one; in the header, the last key in front of it.
    fn word_before(&self) -> &str {
        let Edit::Replace { .. } = self.edit else { return "" };
        let same = self.line.bytes().zip(self.new_line.bytes()).take_while(|(a, b)| a == b).count();
        let head = self.line.get(..same).unwrap_or("");
        let head = head
            .rsplit_once(if self.zone == Zone::Header { ':' } else { ' ' })
            .map_or("", |it| it.0);
        head.rsplit([' ', '(', '{']).next().unwrap_or("")
    }

    /// The instruction before and after an edit within its line.
    fn pair(&self) -> Option<[Inst; 2]> {
        let is_within = matches!(self.edit, Edit::Replace { .. } | Edit::SwapOperands);
        Some([self.inst.filter(|_| is_within)?, self.after.at(self.number)?])
    }

    /// The index of the first operand that is not the same, if the opcode is.
    fn changed_operand(&self) -> Option<usize> {
        let [old, new] = self.pair()?;
        let texts = |code: &Code, inst: Inst| {
            Vec::from_iter(
                code.function[inst].operands.iter().map(|it| code.function.show_operand(it)),
            )
        };
        let (a, b) = (texts(&self.before, old), texts(&self.after, new));
        let same_opcode = self.before.function[old].opcode == self.after.function[new].opcode;
        (0..a.len().max(b.len())).find(|&index| same_opcode && a.get(index) != b.get(index))
    }

    /// The operand before and after one register was put for another.
    fn changed_register(&self) -> Option<[&RegOperand; 2]> {
        let ([old, new], index) = (self.pair()?, self.changed_operand()?);
        let is_register = |text: &str| text.starts_with(['$', '%']) && !text.contains(' ');
        let pair = [self.before.function[old].reg(index)?, self.after.function[new].reg(index)?];
        (is_register(self.old()) && is_register(self.put())).then_some(pair)
    }

    fn is_dead_code(&self) -> bool {
        match (self.edit, self.inst) {
            (Edit::Delete | Edit::Repeat, Some(inst)) => self.before.is_dead(inst),
            _ => self
                .pair()
                .is_some_and(|[old, new]| self.before.is_dead(old) && self.after.is_dead(new)),
        }
    }

    /// Whether a result that nothing reads was renamed, added or dropped.
    fn is_dead_result(&self) -> bool {
        let Some(([old, new], index)) = self.pair().zip(self.changed_operand()) else {
            return false;
        };
        let count = |data: &InstData| data.operands.len();
        let growth = count(&self.after.function[new]).cmp(&count(&self.before.function[old]));
        let is_unread = |code: &Code, inst: Inst| {
            code.function[inst].reg(index).is_some_and(|it| code.is_unread(inst, it))
        };
        *self.edit != Edit::SwapOperands
            && (growth.is_gt()
                || is_unread(&self.before, old)
                || self.before.is_discarded(old, index)
                || self.before.is_needless(old))
            && (growth.is_lt()
                || is_unread(&self.after, new)
                || growth.is_gt() && self.after.defines_twice(new))
    }

    fn reads_a_copy(&self) -> bool {
        let Some([old, new]) = self.changed_register() else { return false };
        let name = |vreg: VReg| self.after.function[vreg].name;
        let function = self.before.function;
        let other = match new.reg {
            Reg::Virt(vreg) => {
                function.vregs().find(|&it| function[it].name == name(vreg)).map(Reg::Virt)
            }
            reg => Some(reg),
        };
        old.is_use() && other.is_some_and(|other| self.before.could_be_equal(old.reg, other))
    }

    /// The pairs of instructions whose order a swap within one block turns round.
    fn crossings(&self) -> Option<Vec<[Inst; 2]>> {
        let &Edit::Swap(other) = self.edit else { return None };
        // Where one of the lines holds no instruction, the other only moves past those in between.
        let mut moved = (self.number..=other).filter_map(|line| self.before.at(line));
        let (first, last) = (moved.next()?, moved.next_back());
        let Some(last) = last else { return Some(Vec::new()) };
        let behind = Vec::from_iter(self.before.function.layout().insts_after(first));
        let between = &behind[..behind.iter().position(|&it| it == last)?];
        Some(
            between
                .iter()
                .flat_map(|&it| [[first, it], [it, last]])
                .chain([[first, last]])
                .collect(),
        )
    }

    /// A description that mutants of one sort share.
    fn describe(&self) -> String {
        let sort = |text: &str| {
            let word = first_word(text);
            match word.as_bytes() {
                [] => "nothing".to_owned(),
                [b'0'..=b'9' | b'-', ..] => "a number".to_owned(),
                [b'$', ..] | [b'%', b'0'..=b'9', ..] => "a register".to_owned(),
                [b'%', ..] => format!("`{}`", word.split('.').next().unwrap_or(word)),
                [b'@' | b'#', ..] | [b'!', b'0'..=b'9', ..] => format!("`{}`", &word[..1]),
                _ => format!("`{:.32}`", word),
            }
        };
        let opcode = |inst: Inst| self.before.function[inst].opcode;
        let operand = |(inst, index): (Inst, usize)| self.before.function[inst].operands.get(index);
        let in_memory =
            self.line.split_once(" :: ").is_some_and(|it| self.new_line.starts_with(it.0));
        let place = match (self.zone, self.inst) {
            (Zone::Ir, _) => match self.key() {
                key @ ("define" | "declare" | "attributes" | "target") => format!("IR `{key}`"),
                key if key.starts_with('@') => "IR global".to_owned(),
                key if key.starts_with('!') => "IR metadata".to_owned(),
                _ => "IR body".to_owned(),
            },
            (Zone::Header, _) if matches!(self.edit, Edit::Replace { .. }) => {
                return format!("header `{}`: `{}`", self.key(), self.word_before());
            }
            (Zone::Header, _) => format!(
                "header `{}`: `{}`",
                self.key(),
                first_word(self.line).trim_end_matches(':')
            ),
            (_, None) => format!("`{}` line", self.key()),
            (_, Some(inst)) if opcode(inst) == "CFI_INSTRUCTION" => return "CFI".to_owned(),
            (_, Some(inst)) if !matches!(self.edit, Edit::Replace { .. }) => {
                format!("`{}`", opcode(inst))
            }
            _ if in_memory => "memory operand".to_owned(),
            _ => match self
                .inst
                .zip(self.changed_operand())
                .and_then(operand)
                .and_then(Operand::as_reg)
            {
                Some(it) if it.is_implicit() => "implicit operand".to_owned(),
                Some(it) if it.is_def() => "result".to_owned(),
                _ => "instruction".to_owned(),
            },
        };
        match self.edit {
            Edit::Replace { old, new } => format!("{place}: {} for {}", sort(new), sort(old)),
            Edit::SwapOperands => format!("{place}: operands swapped"),
            Edit::Delete => format!("{place}: deleted"),
            Edit::Repeat => format!("{place}: repeated"),
            Edit::Swap(_) => format!("{place}: swapped with a later line"),
        }
    }
}

pub(super) fn classify(specimen: &Specimen, mutant: &Mutant, module: &Module) -> Kind {
    let codes =
        Code::new(&specimen.module, &specimen.target).zip(Code::new(module, &specimen.target));
    let (before, after) = codes.ok_or("no function")?;
    let [line, new_line] =
        [specimen.text(), &mutant.text].map(|it| it.lines().nth(mutant.line).unwrap_or(""));
    let (inst, zone, edit, number) =
        (before.at(mutant.line), mutant.zone, &mutant.edit, mutant.line);
    let change = Change { before, after, zone, edit, line, new_line, number, inst };
    HARMLESS.iter().find(|kind| (kind.applies)(&change)).ok_or_else(|| change.describe())
}
