//! Firefox's Marionette protocol: WebDriver's commands as JSON, each behind its length and a colon.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Remote, VIEWPORT};

/// It chooses a free port, and starts no more processes than one tab needs.
const PREFERENCES: &str = r#"
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("browser.newtab.preload", false);
"#;

/// WebDriver's codes for keys that have no character.
const KEYS: [(&str, &str); 8] = [
    ("Enter", "\u{e006}"),
    ("Escape", "\u{e00c}"),
    ("End", "\u{e010}"),
    ("Home", "\u{e011}"),
    ("ArrowLeft", "\u{e012}"),
    ("ArrowUp", "\u{e013}"),
    ("ArrowRight", "\u{e014}"),
    ("ArrowDown", "\u{e015}"),
];

pub(super) struct Firefox {
    stream: BufReader<TcpStream>,
    _process: Process,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
            let _ = self.0.wait();
        }
    }
}

impl Firefox {
    pub(super) fn start(mut command: Command, profile: &Path) -> io::Result<Firefox> {
        fs::write(profile.join("user.js"), PREFERENCES)?;
        command.args(["--marionette", "--no-remote", "--profile"]).arg(profile).arg("about:blank");
        let mut process = Process(command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?);
        let port = loop {
            let written = fs::read_to_string(profile.join("MarionetteActivePort"));
            match (written.ok().and_then(|text| text.trim().parse().ok()), process.0.try_wait()?) {
                (_, Some(status)) => {
                    return Err(io::Error::other(format!("Firefox has ended: {status}")));
                }
                (Some(port), None) => break port,
                (None, None) => std::thread::sleep(Duration::from_millis(50)),
            }
        };
        let stream = BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?);
        let mut browser = Firefox { stream, _process: process };
        browser.receive()?;
        browser.call("NewSession", json!({}))?;
        let frame = browser.evaluate("[outerWidth - innerWidth, outerHeight - innerHeight]")?;
        let [width, height] =
            [0, 1].map(|it| frame[it].as_i64().unwrap_or(0) + i64::from(VIEWPORT[it]));
        browser.call("SetWindowRect", json!({ "width": width, "height": height }))?;
        Ok(browser)
    }

    fn receive(&mut self) -> io::Result<Value> {
        let mut digits = Vec::new();
        self.stream.read_until(b':', &mut digits)?;
        digits.pop().ok_or_else(|| io::Error::other("Firefox has ended"))?;
        let length = String::from_utf8_lossy(&digits).parse().map_err(io::Error::other)?;
        Ok(serde_json::from_reader(self.stream.by_ref().take(length))?)
    }

    fn call(&mut self, command: &str, params: Value) -> io::Result<Value> {
        let request = json!([0, 1, format!("WebDriver:{command}"), params]).to_string();
        self.stream.get_mut().write_all(format!("{}:{request}", request.len()).as_bytes())?;
        let [_, _, error, result]: [Value; 4] = serde_json::from_value(self.receive()?)?;
        if error.is_null() { Ok(result) } else { Err(io::Error::other(error.to_string())) }
    }

    fn act(&mut self, device: &str, actions: Value) -> io::Result<()> {
        let source = json!({ "type": device, "id": device, "actions": actions });
        self.call("PerformActions", json!({ "actions": [source] })).map(drop)
    }
}

impl Remote for Firefox {
    fn navigate(&mut self, address: &str) -> io::Result<()> {
        self.call("Navigate", json!({ "url": address })).map(drop)
    }

    fn reload(&mut self) -> io::Result<()> {
        self.call("Refresh", json!({})).map(drop)
    }

    fn evaluate(&mut self, expression: &str) -> io::Result<Value> {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        Ok(self.call("ExecuteScript", script)?["value"].take())
    }

    fn click(&mut self, [x, y]: [u32; 2]) -> io::Result<()> {
        let [down, up] =
            ["pointerDown", "pointerUp"].map(|kind| json!({ "type": kind, "button": 0 }));
        self.act("pointer", json!([{ "type": "pointerMove", "x": x, "y": y }, down, up]))
    }

    fn press(&mut self, key: &str) -> io::Result<()> {
        let code = KEYS.iter().find(|it| it.0 == key).map_or(key, |it| it.1);
        self.act(
            "key",
            json!(["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": code }))),
        )
    }
}
