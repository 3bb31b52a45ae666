//! What a user does with a page, and what the user then sees.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use mirlathe_driver::browser::Browser;
use mirlathe_driver::process::Outcome;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::show::mirlathe;

/// How long a page may take to show what is expected, before that counts as never.
const PATIENCE: Duration = Duration::from_secs(10);

/// An element is seen if nothing covers or clips its middle.
const PRELUDE: &str = "
    const all = selector => [...document.querySelectorAll(selector)];
    const one = selector => document.querySelector(selector);
    const middle = (it, box = it.getBoundingClientRect()) => [box.x + box.width / 2, box.y + box.height / 2];
    const isSeen = it => it.contains(document.elementFromPoint(...middle(it)));
    if (one('#error').textContent) throw new Error(one('#error').textContent);";

pub(super) struct Tab {
    pub(super) browser: Browser,
    dir: TempDir,
    pages: usize,
}

impl Tab {
    pub(super) fn new(browser: Browser) -> Tab {
        Tab { browser, dir: tempfile::tempdir().unwrap(), pages: 0 }
    }

    pub(super) fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub(super) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.dir().join(name), text).unwrap();
    }

    /// Opens the page that a command writes.
    pub(super) fn open(&mut self, command: &str) -> Outcome {
        self.pages += 1;
        let page = self.dir().join(format!("{}.html", self.pages));
        let outcome =
            mirlathe(self.dir()).args(command.split(' ')).arg("--html").arg(&page).run().unwrap();
        assert!(page.exists(), "{}", outcome.stderr_text());
        self.browser.open(&format!("file://{}", page.display())).unwrap();
        outcome
    }

    /// Opens the page of `show` on a file with this `text`.
    pub(super) fn show(&mut self, triple: &str, text: &str) {
        self.write("in.mir", text);
        self.open(&format!("show in.mir -mtriple={triple}"));
    }

    #[track_caller]
    pub(super) fn value(&mut self, expression: &str) -> Value {
        self.browser.value(&format!("{PRELUDE} return {expression}")).unwrap()
    }

    /// Waits until `expression` has the `expected` value.
    #[track_caller]
    pub(super) fn expect(&mut self, expression: &str, expected: Value) {
        let start = Instant::now();
        let mut found = self.value(expression);
        while found != expected && start.elapsed() < PATIENCE {
            found = self.value(expression);
        }
        assert_eq!(found, expected, "{expression}");
    }

    #[track_caller]
    pub(super) fn holds(&mut self, expression: &str) {
        self.expect(expression, json!(true));
    }

    /// The elements that `selector` finds have these texts.
    #[track_caller]
    pub(super) fn has(&mut self, selector: &str, texts: &[&str]) {
        self.expect(&format!("all({selector:?}).map(it => it.textContent.trim())"), json!(texts));
    }

    /// The same of those that are on the screen.
    #[track_caller]
    pub(super) fn sees(&mut self, selector: &str, texts: &[&str]) {
        self.expect(
            &format!("all({selector:?}).filter(isSeen).map(it => it.textContent.trim())"),
            json!(texts),
        );
    }

    /// The letters that stand before the marked lines, each with its line's opcode or label.
    #[track_caller]
    pub(super) fn has_marks(&mut self, marks: &[&str]) {
        let letters = "JSON.parse(getComputedStyle(it.firstChild, '::after').content)";
        let word = "it.querySelector('.opcode, .block').textContent";
        self.expect(
            &format!("all('.def, .use').map(it => {letters} + ' ' + {word})"),
            json!(marks),
        );
    }

    /// Clicks on the last element that `selector` finds with this text.
    #[track_caller]
    pub(super) fn click(&mut self, selector: &str, text: &str) {
        let element = format!("all({selector:?}).findLast(it => it.textContent == {text:?})");
        let reveal = "isSeen(it) || it.scrollIntoView({ block: 'center', inline: 'center' })";
        let at = self.value(&format!("(it => ({reveal}, middle(it).map(Math.round)))({element})"));
        self.browser.click(serde_json::from_value(at).unwrap()).unwrap();
    }

    /// `keys` has the names of keys, with spaces between them.
    pub(super) fn press(&mut self, keys: &str) {
        keys.split(' ').for_each(|key| self.browser.press(key).unwrap());
    }

    pub(super) fn search(&mut self, text: &str) {
        self.press("/");
        text.chars().for_each(|key| self.press(&key.to_string()));
    }
}
