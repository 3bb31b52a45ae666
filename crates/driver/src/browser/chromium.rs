//! Chromium's DevTools protocol: JSON messages that end with a zero byte.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{Remote, VIEWPORT};

pub(super) struct Chromium {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    has_loaded: bool,
}

impl Chromium {
    pub(super) fn start(mut command: Command, profile: &Path) -> io::Result<Chromium> {
        // As root it starts only without its sandbox.
        let mut process = command
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .args(["--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe"])
            .args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"])
            .arg(format!("--user-data-dir={}", profile.display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let mut browser = Chromium { process, answers, session: None, has_loaded: false };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }))?;
        let tab = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", tab)?["sessionId"].take());
        browser.call("Page.enable", json!({}))?;
        let [width, height] = VIEWPORT;
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", size)?;
        Ok(browser)
    }

    fn receive(&mut self) -> io::Result<Value> {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes)?;
        bytes.pop().ok_or_else(|| io::Error::other("Chromium has ended"))?;
        let message: Value = serde_json::from_slice(&bytes)?;
        self.has_loaded |= message["method"] == "Page.loadEventFired";
        if message["error"].is_object() || message["result"]["exceptionDetails"].is_object() {
            return Err(io::Error::other(message.to_string()));
        }
        Ok(message)
    }

    fn call(&mut self, method: &str, params: Value) -> io::Result<Value> {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        let requests = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(format!("{request}\0").as_bytes())?;
        loop {
            let mut message = self.receive()?;
            if message["id"] == 1 {
                return Ok(message["result"].take());
            }
        }
    }

    fn load(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.has_loaded = false;
        self.call(method, params)?;
        while !self.has_loaded {
            self.receive()?;
        }
        Ok(())
    }
}

impl Remote for Chromium {
    fn navigate(&mut self, address: &str) -> io::Result<()> {
        self.load("Page.navigate", json!({ "url": address }))
    }

    fn reload(&mut self) -> io::Result<()> {
        self.load("Page.reload", json!({}))
    }

    fn evaluate(&mut self, expression: &str) -> io::Result<Value> {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        Ok(self.call("Runtime.evaluate", params)?["result"]["value"].take())
    }

    fn click(&mut self, [x, y]: [u32; 2]) -> io::Result<()> {
        ["mousePressed", "mouseReleased"].into_iter().try_for_each(|kind| {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event).map(drop)
        })
    }

    fn press(&mut self, key: &str) -> io::Result<()> {
        let text = if key.chars().count() == 1 { key } else { "" };
        let event = json!({ "type": "keyDown", "key": key, "text": text });
        self.call("Input.dispatchKeyEvent", event).map(drop)
    }
}

impl Drop for Chromium {
    /// Chromium ends when its pipe is closed, which `wait` does.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
