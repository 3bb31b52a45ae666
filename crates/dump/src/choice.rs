//! Picks one dump of each function.

use mirlathe_targets::restart::Point;
use rustc_hash::FxHashMap;

use crate::Dump;

/// Which dumps of a log to take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choice<'a> {
    /// The pass, by name or title, with `,N` for a later run of it; by default the last dump.
    pub point: Option<Point<'a>>,
    /// The functions; by default all that have a dump there.
    pub functions: &'a [String],
}

/// What a log lacks.
#[derive(Debug, thiserror::Error)]
pub enum NotFound {
    /// Any dump.
    #[error("there is no dump of machine code")]
    Dumps,
    /// A function.
    #[error("there is no function `{0}`")]
    Function(String),
    /// A dump at the pass.
    #[error("there is no dump {point}; the passes of `{function}` are: {passes}")]
    Pass {
        /// What was asked for.
        point: String,
        /// A function that has no dump there.
        function: String,
        /// The passes at which it has one.
        passes: String,
    },
}

/// So that `twoaddressinstruction` finds the new pass manager's `TwoAddressInstructionPass`.
fn plain(name: &str) -> String {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    letters.to_ascii_lowercase().trim_end_matches("pass").to_owned()
}

/// The one of a function's `dumps` that shows it at `point`. The dump on the other side of the pass's
/// neighbour will do.
fn at<'t>(dumps: &[Dump<'t>], point: Point) -> Option<Dump<'t>> {
    let (Point::Before(pass) | Point::After(pass)) = point;
    let numbered = pass.rsplit_once(',').and_then(|(name, run)| Some((name, run.parse().ok()?)));
    let (name, run) = numbered.unwrap_or((pass, 0));
    let (name, wants_before) = (plain(name), matches!(point, Point::Before(_)));
    let find = |is_before: bool| {
        let is_it = |dump: &Dump| {
            let heading = dump.heading.filter(|heading| heading.is_before == is_before);
            let names = heading.map(|heading| heading.names(dump.function));
            names.is_some_and(|(title, own)| {
                plain(title) == name || own.is_some_and(|it| plain(it) == name)
            })
        };
        (0..dumps.len()).filter(|&place| is_it(&dumps[place])).nth(run)
    };
    let beside = || find(!wants_before)?.checked_add_signed(if wants_before { -1 } else { 1 });
    dumps.get(find(wants_before).or_else(beside)?).copied()
}

fn lacks(dumps: &[Dump], point: Point) -> NotFound {
    let names = dumps.iter().filter_map(|dump| Some(dump.heading?.names(dump.function)));
    let mut names = Vec::from_iter(names.map(|(title, name)| name.unwrap_or(title)));
    names.dedup();
    NotFound::Pass {
        point: match point {
            Point::Before(pass) => format!("before `{pass}`"),
            Point::After(pass) => format!("after `{pass}`"),
        },
        function: dumps[0].function.to_owned(),
        passes: if names.is_empty() { "not named".to_owned() } else { names.join(", ") },
    }
}

impl Choice<'_> {
    /// At least one of `all`, in the order in which the functions first appear.
    pub(crate) fn among<'t>(&self, all: Vec<Dump<'t>>) -> Result<Vec<Dump<'t>>, NotFound> {
        let (mut places, mut functions) = (FxHashMap::default(), Vec::<Vec<Dump>>::new());
        let is_wanted =
            |name: &str| self.functions.is_empty() || self.functions.iter().any(|it| it == name);
        for dump in all.into_iter().filter(|dump| is_wanted(dump.function)) {
            let place = *places.entry(dump.function).or_insert(functions.len());
            functions.resize_with(places.len(), Vec::new);
            functions[place].push(dump);
        }
        if let Some(name) = self.functions.iter().find(|name| !places.contains_key(name.as_str())) {
            return Err(NotFound::Function(name.clone()));
        }
        let first = functions.first().ok_or(NotFound::Dumps)?;
        let Some(point) = self.point else {
            return Ok(functions.iter().filter_map(|dumps| dumps.last().copied()).collect());
        };
        let mut chosen = Vec::new();
        for dumps in &functions {
            match at(dumps, point) {
                None if !self.functions.is_empty() => return Err(lacks(dumps, point)),
                dump => chosen.extend(dump),
            }
        }
        if chosen.is_empty() { Err(lacks(first, point)) } else { Ok(chosen) }
    }

    /// Pasted lines as the dump of a function, which is called as the choice says.
    pub(crate) fn of_paste<'t>(&'t self, text: &'t str) -> Result<Dump<'t>, NotFound> {
        let function = self.functions.first().map_or("pasted", String::as_str);
        let (heading, properties, margin) = (None, None, usize::MAX);
        let dump = Dump { heading, function, properties, is_whole: false, text, offset: 0, margin };
        self.point.map_or(Ok(dump), |point| Err(lacks(&[dump], point)))
    }
}
