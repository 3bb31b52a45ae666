//! The HTML pages, from `file://` in real browsers.

mod explorer;
mod passes;
mod tab;

use std::panic::{AssertUnwindSafe, catch_unwind};

use mirlathe_driver::browser::{Browser, Kind};
use mirlathe_driver::testing;

use self::tab::Tab;

/// One browser serves all cases, since starting it is much of the cost.
fn run_all(kind: Kind) {
    let Some(_) = testing::or_skip(kind.find()) else { return };
    let mut tab = Tab::new(Browser::start(kind).unwrap());
    let mut cases = [explorer::CASES, passes::CASES].concat();
    cases.retain(|(_, case)| catch_unwind(AssertUnwindSafe(|| case(&mut tab))).is_err());
    assert!(cases.is_empty(), "failed: {:?}", Vec::from_iter(cases.iter().map(|it| it.0)));
}

type Case = (&'static str, fn(&mut Tab));

macro_rules! cases {
    ($($case:ident),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}
use cases;

#[test]
fn the_pages_work_in_chromium() {
    run_all(Kind::Chromium);
}

#[test]
fn the_pages_work_in_firefox() {
    run_all(Kind::Firefox);
}
