//! The protocol, over standard input and output.

use std::io::{self, BufReader};
use std::sync::mpsc;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use mirlathe_ir::limits::MAX_FILE_BYTES;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::document::{Document, Settings};
use crate::text::{Position, Range, Text};
use crate::{complete, edits, highlight, hover, navigate};

/// How the client left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// After asking the server to shut down.
    Orderly,
    /// Without that.
    Abrupt,
}

/// The parameters of all messages about a file. Each has some of them.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Params {
    text_document: File,
    content_changes: Vec<Change>,
    position: Position,
    range: Range,
    new_name: String,
    context: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    uri: String,
    version: Option<i64>,
    text: String,
}

#[derive(Deserialize)]
struct Change {
    /// Without it, the text is that of the whole file.
    range: Option<Range>,
    text: String,
}

struct Server {
    settings: Settings,
    documents: FxHashMap<String, Document>,
    ending: Ending,
}

type Answer = Result<Value, (ErrorCode, String)>;

/// Serves one client until it leaves.
pub fn serve(settings: Settings) -> io::Result<Ending> {
    let (sender, messages) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = BufReader::new(io::stdin());
        while let Some(message) = Message::read(&mut input).transpose() {
            let is_last = message.is_err();
            if sender.send(message).is_err() || is_last {
                break;
            }
        }
    });
    let mut server = Server { settings, documents: FxHashMap::default(), ending: Ending::Abrupt };
    loop {
        // Edits that have piled up are verified together.
        let waiting = messages.try_recv().ok();
        if waiting.is_none() {
            server.publish()?;
        }
        match waiting.or_else(|| messages.recv().ok()).transpose()? {
            Some(Message::Request(request)) => server.answer(request)?,
            Some(Message::Notification(note)) if note.method != "exit" => server.take_note(note)?,
            Some(Message::Response(_)) => {}
            Some(Message::Notification(_)) | None => return Ok(server.ending),
        }
    }
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

fn send_diagnostics(uri: &str, version: Option<i64>, diagnostics: Vec<Value>) -> io::Result<()> {
    let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
    if let Some(version) = version {
        params["version"] = version.into();
    }
    send(Notification::new("textDocument/publishDiagnostics".to_owned(), params))
}

fn capabilities() -> Value {
    const INCREMENTAL: u8 = 2;
    let legend = json!({ "tokenTypes": highlight::TYPES, "tokenModifiers": highlight::MODIFIERS });
    json!({
        "textDocumentSync": { "openClose": true, "change": INCREMENTAL },
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "documentSymbolProvider": true,
        "hoverProvider": true,
        "renameProvider": { "prepareProvider": true },
        "completionProvider": { "triggerCharacters": ["$", "%", ":", ".", "("] },
        "codeActionProvider": { "codeActionKinds": ["quickfix", "refactor.rewrite"] },
        "semanticTokensProvider": { "legend": legend, "full": true, "range": true },
    })
}

impl Server {
    /// Verifies the files that have changed, and tells the client.
    fn publish(&mut self) -> io::Result<()> {
        for (uri, document) in self.documents.iter_mut().filter(|(_, document)| document.is_stale) {
            document.update(&self.settings);
            let diagnostics = document.problems().into_iter().map(|(base, problem)| {
                problem
                    .json(document.text.range(base + problem.range.start..base + problem.range.end))
            });
            send_diagnostics(uri, document.version, diagnostics.collect())?;
        }
        Ok(())
    }

    /// A notification has no answer, so one that makes no sense is passed over.
    fn take_note(&mut self, note: Notification) -> io::Result<()> {
        let Ok(params) = serde_json::from_value::<Params>(note.params) else { return Ok(()) };
        let File { uri, version, text } = params.text_document;
        match (note.method.as_str(), self.documents.get_mut(&uri)) {
            ("textDocument/didOpen", _) if text.len() as u64 <= MAX_FILE_BYTES => {
                self.documents.insert(uri, Document::new(text, version, &self.settings));
            }
            ("textDocument/didChange", Some(document)) => {
                for Change { range, text } in params.content_changes {
                    match range {
                        Some(range) => document.text.replace(range, &text),
                        None => document.text = Text::new(text),
                    }
                }
                (document.version, document.is_stale) = (version, true);
            }
            ("textDocument/didClose", Some(_)) => {
                self.documents.remove(&uri);
                send_diagnostics(&uri, None, Vec::new())?;
            }
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, request: Request) -> io::Result<()> {
        self.publish()?;
        let answer = match request.method.as_str() {
            _ if self.ending == Ending::Orderly => {
                Err((ErrorCode::InvalidRequest, "the server has been shut down".to_owned()))
            }
            "initialize" => {
                let info = json!({ "name": "mirlathe", "version": env!("CARGO_PKG_VERSION") });
                Ok(json!({ "capabilities": capabilities(), "serverInfo": info }))
            }
            "shutdown" => {
                self.ending = Ending::Orderly;
                Ok(Value::Null)
            }
            method => self.about_file(method, request.params),
        };
        send(match answer {
            Ok(result) => Response::new_ok(request.id, result),
            Err((code, message)) => Response::new_err(request.id, code as i32, message),
        })
    }

    fn about_file(&self, method: &str, params: Value) -> Answer {
        let unknown = || (ErrorCode::MethodNotFound, format!("there is no method `{method}`"));
        let feature = method.strip_prefix("textDocument/").ok_or_else(unknown)?;
        let params: Params = serde_json::from_value(params)
            .map_err(|it| (ErrorCode::InvalidParams, it.to_string()))?;
        let uri = params.text_document.uri.as_str();
        let document = self
            .documents
            .get(uri)
            .ok_or((ErrorCode::InvalidParams, format!("{uri} is not open")))?;
        let (text, selection) = (&document.text, document.text.bytes(params.range));
        let here = || document.scope(text.offset(params.position));
        let located = |ranges: Vec<Range>| {
            Vec::from_iter(ranges.iter().map(|it| json!({ "uri": uri, "range": it })))
        };
        Ok(match feature {
            "definition" => {
                json!(here().and_then(|(scope, at)| navigate::definitions(&scope, at)).map(located))
            }
            "references" => {
                let all = params.context["includeDeclaration"] != false;
                json!(
                    here()
                        .and_then(|(scope, at)| navigate::references(&scope, at, all))
                        .map(located)
                )
            }
            "documentHighlight" => {
                let ranges = here().and_then(|(scope, at)| navigate::references(&scope, at, true));
                ranges.iter().flatten().map(|range| json!({ "range": range })).collect()
            }
            "documentSymbol" => navigate::outline(document).into(),
            "hover" => here().and_then(|(scope, at)| hover::hover(&scope, at)).into(),
            "completion" => here().and_then(|(scope, at)| complete::complete(&scope, at)).into(),
            "prepareRename" => {
                json!(
                    here().and_then(|(scope, at)| Some(
                        scope.range(edits::renamable(&scope, at)?.1.id)
                    ))
                )
            }
            "rename" => {
                let edits = here().map(|(scope, at)| edits::rename(&scope, at, &params.new_name));
                let edits = edits.transpose().map_err(|why| (ErrorCode::RequestFailed, why))?;
                edits.map(|edits| json!({ "changes": { uri: edits } })).into()
            }
            "codeAction" => {
                let scope = document.scope(selection.start);
                let mut all = scope
                    .map(|(it, at)| edits::actions(&it, at..at + selection.len(), uri))
                    .unwrap_or_default();
                if let Some(only) = params.context["only"].as_array() {
                    let is_under = |kind: &Value, wanted: &Value| {
                        kind.as_str().zip(wanted.as_str()).is_some_and(|(a, b)| a.starts_with(b))
                    };
                    all.retain(|action| {
                        only.iter().any(|wanted| is_under(&action["kind"], wanted))
                    });
                }
                all.into()
            }
            "semanticTokens/full" => {
                json!({ "data": highlight::tokens(document, 0..text.as_str().len()) })
            }
            "semanticTokens/range" => json!({ "data": highlight::tokens(document, selection) }),
            _ => return Err(unknown()),
        })
    }
}
