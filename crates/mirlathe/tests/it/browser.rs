//! Drives headless Chromium through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use mirlathe_driver::{testing, tools};
use serde_json::{Value, json};

pub(crate) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub(crate) fn start() -> Option<Browser> {
        let chromium = testing::or_skip(tools::program("chromium", "chromium"))?;
        let profile = tempfile::tempdir().unwrap();
        let mut process = Command::new("sh")
            .args(["-c", r#"exec timeout 120 "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"])
            .arg(chromium)
            .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"])
            .args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"])
            .args(["--remote-debugging-pipe", "--window-size=1300,800"])
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, answers, session: None, _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let tab = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        browser.call("Page.enable", json!({}));
        browser.call("Runtime.enable", json!({}));
        Some(browser)
    }

    fn send(&mut self, method: &str, params: Value) {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.process.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
    }

    /// The next message that is `wanted`. An exception in the page fails the test.
    fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium ended, or ran out of time");
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            let failed =
                message["method"] == "Runtime.exceptionThrown" || message["error"].is_object();
            assert!(!failed, "{message}");
            if wanted(&message) {
                return message;
            }
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.wait_for(|message| message["id"] == 1)["result"].take()
    }

    pub(crate) fn open(&mut self, page: &Path) {
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        self.wait_for(|message| message["method"] == "Page.loadEventFired");
    }

    /// The value of a script, once the page has been drawn.
    pub(crate) fn value(&mut self, script: &str) -> Value {
        let frame = "await new Promise(it => requestAnimationFrame(() => setTimeout(it)))";
        let script = format!("(async () => {{ {frame}; {script} }})()");
        let params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        let mut result = self.call("Runtime.evaluate", params);
        assert!(result["exceptionDetails"].is_null(), "{script}: {result}");
        result["result"]["value"].take()
    }

    /// The text of each element that `selector` finds.
    pub(crate) fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        serde_json::from_value(
            self.value(&format!("return {all}.map(it => it.textContent.trim())")),
        )
        .unwrap()
    }

    /// Clicks with the mouse on the last element that `selector` finds with this text.
    pub(crate) fn click(&mut self, selector: &str, text: &str) {
        let at = self.value(&format!(
            "const all = [...document.querySelectorAll({selector:?})];
             const it = all.findLast(it => it.textContent == {text:?});
             it.scrollIntoView({{ block: 'center' }});
             const box = it.getBoundingClientRect();
             return [box.x + box.width / 2, box.y + box.height / 2]"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({ "type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub(crate) fn press(&mut self, keys: &[&str]) {
        for key in keys {
            let text = if key.len() == 1 { key } else { "" };
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": "keyDown", "key": key, "text": text }),
            );
        }
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe is closed, which `wait` does.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
