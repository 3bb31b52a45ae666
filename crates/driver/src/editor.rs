//! Stands in for an editor, for the tests and the benchmark of the language server.

use std::io::{self, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

/// A client of `mirlathe lsp`.
pub struct Editor {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The last diagnostics that came.
    published: Value,
    version: i32,
}

impl Editor {
    /// Starts the server.
    pub fn start(mirlathe: &Path) -> io::Result<Editor> {
        let mut command = Command::new(mirlathe);
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) =
            server.stdin.take().zip(server.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let output = BufReader::new(output);
        let mut editor = Editor { server, input, output, published: Value::Null, version: 0 };
        editor.send(Request::new(
            0.into(),
            "initialize".to_owned(),
            json!({ "capabilities": {} }),
        ))?;
        editor.answer()?;
        Ok(editor)
    }

    fn send(&mut self, message: impl Into<Message>) -> io::Result<()> {
        message.into().write(&mut self.input)
    }

    fn receive(&mut self) -> io::Result<Option<Value>> {
        match Message::read(&mut self.output)?.ok_or(io::ErrorKind::UnexpectedEof)? {
            Message::Response(it) => {
                Ok(it.error.map(|error| error.message.into()).or(it.result).or(Some(Value::Null)))
            }
            Message::Notification(note) => {
                self.published = note.params;
                Ok(None)
            }
            Message::Request(_) => Ok(None),
        }
    }

    fn answer(&mut self) -> io::Result<Value> {
        loop {
            if let Some(answer) = self.receive()? {
                return Ok(answer);
            }
        }
    }

    /// Sends a new version, and waits for its diagnostics.
    fn notify(&mut self, method: &str, mut params: Value) -> io::Result<Value> {
        self.version += 1;
        params["textDocument"]["version"] = self.version.into();
        self.send(Notification::new(format!("textDocument/{method}"), params))?;
        while self.published["version"] != self.version {
            self.receive()?;
        }
        Ok(self.published["diagnostics"].clone())
    }

    /// Opens a file, and returns its diagnostics.
    pub fn open(&mut self, uri: &str, text: &str) -> io::Result<Value> {
        self.notify("didOpen", json!({ "textDocument": { "uri": uri, "text": text } }))
    }

    /// Replaces `range` with `text`, and returns the diagnostics.
    pub fn change(&mut self, uri: &str, range: &Value, text: &str) -> io::Result<Value> {
        let changes = json!([{ "range": range, "text": text }]);
        self.notify(
            "didChange",
            json!({ "textDocument": { "uri": uri }, "contentChanges": changes }),
        )
    }

    /// The answer to `textDocument/METHOD`, or the text of its error.
    pub fn ask(&mut self, uri: &str, method: &str, mut params: Value) -> io::Result<Value> {
        params["textDocument"] = json!({ "uri": uri });
        self.send(Request::new(0.into(), format!("textDocument/{method}"), params))?;
        self.answer()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // It may be gone already.
        let _ = self.send(Notification::new("exit".to_owned(), ()));
        let _ = self.server.wait();
    }
}
