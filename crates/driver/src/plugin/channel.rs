//! The socket to the plug-in. A message is a line `KIND POINT FUNCTION LENGTH`, and LENGTH bytes.
//!
//! The plug-in waits only after `hello`, `edit` and `end`, for `plan`, `script` and `done`. Any other
//! answer, or none, ends the compile before it has an output. We wait only for its next message, and
//! the socket is shut when its process ends.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use mirlathe_ir::limits::{self, MAX_FILE_BYTES};
use mirlathe_ir::{Function, Module, ReadError};
use rustc_hash::FxHashMap;

use super::plan::Plan;
use crate::process::Inherited;

/// What the plug-in says. Functions are numbered in the order in which LLVM begins on them.
#[derive(Debug)]
pub(crate) enum Message {
    /// The watched passes, each with its instance, and the plan's points that are in the pipeline.
    Pipeline { passes: Vec<(String, usize)>, points: Vec<usize> },
    /// A function to edit, with the IR that it refers to. The answer is a script.
    Edit { point: usize, function: usize, text: String },
    /// A function after the watched pass at `place`, with its IR if that is new.
    Changed { place: usize, function: usize, ir: Option<String>, text: String },
    /// The last watched pass is done with the function.
    Finished { function: usize },
}

/// The MIR of the points that were to be kept.
#[derive(Debug, Default)]
pub(crate) struct Kept {
    ir: String,
    functions: FxHashMap<usize, String>,
}

impl Kept {
    /// The file that llc would have written at `point`.
    pub(crate) fn module(&self, point: usize, name: &str) -> Result<Module, ReadError> {
        let functions = self.functions.get(&point).map_or("", String::as_str);
        let mut module = Module::parse(name, format!("{}{functions}", self.ir))?;
        module.functions.iter_mut().for_each(Function::trust_call_site_numbers);
        Ok(module)
    }
}

/// Why a conversation ended early.
#[derive(Debug)]
pub(crate) enum Failure<E> {
    /// The caller's own error.
    Ours(E),
    /// The plug-in gave up, or could not be understood.
    Plugin(String),
}

/// `compile` runs a host of the plug-in, which must inherit the file. Meanwhile `handle` gets each
/// message; what it returns is the answer to [`Message::Edit`]. A host that dies is no failure here:
/// `compile` knows more of that.
pub(crate) fn converse<T: Send, E>(
    plan: &Plan,
    compile: impl FnOnce(&Inherited) -> T + Send,
    handle: impl FnMut(Message) -> Result<String, E>,
) -> io::Result<(T, Result<Kept, Failure<E>>)> {
    let (ours, theirs) = UnixStream::pair()?;
    let file =
        Inherited { variable: "MIRLATHE_SOCKET", file: Arc::new(theirs.try_clone()?.into()) };
    thread::scope(|scope| {
        let host = thread::Builder::new().spawn_scoped(scope, || {
            let _theirs = Closing(theirs);
            compile(&file)
        })?;
        let talk = serve(&Closing(ours).0, plan, handle);
        Ok((host.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), talk))
    })
}

/// Shuts a socket for all who hold it, even in a panic.
struct Closing(UnixStream);

impl Drop for Closing {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

struct Raw {
    kind: String,
    point: usize,
    function: usize,
    text: String,
}

fn serve<E>(
    socket: &UnixStream,
    plan: &Plan,
    mut handle: impl FnMut(Message) -> Result<String, E>,
) -> Result<Kept, Failure<E>> {
    let (mut input, mut kept, mut ir) = (BufReader::new(socket), Kept::default(), None);
    let mut tell =
        |message| handle(message).map_err(Failure::Ours).inspect_err(|_| send(socket, "stop", ""));
    while let Some(Raw { kind, point, function, text }) =
        receive(&mut input).map_err(Failure::Plugin)?
    {
        match &*kind {
            "hello" => send(socket, "plan", &plan.text()),
            "pipeline" => drop(tell(pipeline(&text))?),
            "ir" => ir = Some(text),
            "edit" => {
                let text = ir.take().unwrap_or_default() + &text;
                send(socket, "script", &tell(Message::Edit { point, function, text })?);
            }
            "changed" => {
                drop(tell(Message::Changed { place: point, function, ir: ir.take(), text })?)
            }
            "finished" => drop(tell(Message::Finished { function })?),
            "kept" => kept.functions.entry(point).or_default().push_str(&text),
            "module" => kept.ir = text,
            "end" => send(socket, "done", ""),
            "error" => return Err(Failure::Plugin(text)),
            _ => {
                return Err(Failure::Plugin(format!(
                    "the plug-in sent the unknown message `{kind}`"
                )));
            }
        }
    }
    Ok(kept)
}

fn pipeline(text: &str) -> Message {
    let all = |kind| text.lines().filter_map(move |line| line.strip_prefix(kind));
    let run = |run: &str| {
        let (name, instance) = run.rsplit_once(',')?;
        Some((name.to_owned(), instance.parse().ok()?))
    };
    Message::Pipeline {
        passes: all("pass ").filter_map(run).collect(),
        points: all("point ").filter_map(|point| point.parse().ok()).collect(),
    }
}

/// If the host is gone, the next read tells.
fn send(mut socket: &UnixStream, kind: &str, text: &str) {
    let _ = socket.write_all(format!("{kind} 0 0 {}\n{text}", text.len()).as_bytes());
}

/// `None` once the host is gone, even in the middle of a message.
fn receive(input: &mut impl BufRead) -> Result<Option<Raw>, String> {
    let mut line = String::new();
    if input.read_line(&mut line).is_err() || !line.ends_with('\n') {
        return Ok(None);
    }
    let mut words = line.split_whitespace();
    let kind = words.next().unwrap_or_default().to_owned();
    let [Some(point), Some(function), Some(length)] =
        [(); 3].map(|()| words.next()?.parse::<usize>().ok())
    else {
        return Err(format!("the plug-in sent the line `{}`", line.trim_end()));
    };
    if length as u64 > MAX_FILE_BYTES {
        return Err(limits::too_large());
    }
    let mut bytes = Vec::with_capacity(length);
    if input.take(length as u64).read_to_end(&mut bytes).ok() != Some(length) {
        return Ok(None);
    }
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned());
    Ok(Some(Raw { kind, point, function, text }))
}
