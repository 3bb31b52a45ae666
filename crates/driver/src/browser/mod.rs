//! Drives a headless browser, for the tests and the benchmark of the HTML pages.

mod chromium;
mod firefox;

use std::io;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::tools::{self, Missing};

/// The width and the height of the page.
const VIEWPORT: [u32; 2] = [1280, 720];

/// Which browser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Chromium, through its debugging pipe.
    Chromium,
    /// Firefox, through Marionette.
    Firefox,
}

impl Kind {
    /// All of them.
    pub const ALL: [Kind; 2] = [Kind::Chromium, Kind::Firefox];

    /// Its program.
    pub fn find(self) -> Result<PathBuf, Missing> {
        match self {
            Kind::Chromium => tools::program("chromium", "chromium"),
            Kind::Firefox => tools::program("firefox-esr", "firefox-esr")
                .or_else(|missing| tools::program("firefox", "").map_err(|_| missing)),
        }
    }
}

/// What each browser's protocol can do. Navigation returns once the page has loaded.
trait Remote {
    fn navigate(&mut self, address: &str) -> io::Result<()>;
    fn reload(&mut self) -> io::Result<()>;
    /// The value of an expression that gives a promise.
    fn evaluate(&mut self, expression: &str) -> io::Result<Value>;
    fn click(&mut self, at: [u32; 2]) -> io::Result<()>;
    fn press(&mut self, key: &str) -> io::Result<()>;
}

/// One tab of a browser that can look up no host.
pub struct Browser {
    remote: Box<dyn Remote>,
    _profile: TempDir,
}

impl Browser {
    /// Starts the browser with a new profile. It ends when this is dropped, or after ten minutes.
    pub fn start(kind: Kind) -> io::Result<Browser> {
        let (program, profile) = (kind.find().map_err(io::Error::other)?, tempfile::tempdir()?);
        // Chromium wants its pipe at these two descriptors.
        let script = r#"exec timeout 600 "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;
        let mut command = Command::new("sh");
        command
            .args(["-c", script, "sh"])
            .arg(program)
            .arg("--headless")
            .env("HOME", profile.path());
        let remote: Box<dyn Remote> = match kind {
            Kind::Chromium => Box::new(chromium::Chromium::start(command, profile.path())?),
            Kind::Firefox => Box::new(firefox::Firefox::start(command, profile.path())?),
        };
        Ok(Browser { remote, _profile: profile })
    }

    /// Loads another document.
    pub fn open(&mut self, address: &str) -> io::Result<()> {
        self.remote.navigate(address)
    }

    /// Loads the same one again.
    pub fn reload(&mut self) -> io::Result<()> {
        self.remote.reload()
    }

    /// What the body of a function returns, once the page has been drawn.
    pub fn value(&mut self, script: &str) -> io::Result<Value> {
        let frame = "await new Promise(it => requestAnimationFrame(() => setTimeout(it)))";
        self.remote.evaluate(&format!("(async () => {{ {frame}; {script} }})()"))
    }

    /// Clicks with the mouse, so many pixels from the left and from the top.
    pub fn click(&mut self, at: [u32; 2]) -> io::Result<()> {
        self.remote.click(at)
    }

    /// Presses a key, named as `KeyboardEvent.key` names it.
    pub fn press(&mut self, key: &str) -> io::Result<()> {
        self.remote.press(key)
    }
}
