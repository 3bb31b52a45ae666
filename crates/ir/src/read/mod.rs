//! The reader.
//!
//! `container` cuts the file into documents and keys. Each function is then read on its own, in
//! parallel: `tables` takes the YAML rows, and `body` the blocks. A reference to a block or a row
//! that does not exist is kept, for the verifier to report.

mod body;
mod container;
mod instruction;
mod memory;
mod names;
mod operand;
mod recovery;
mod scanner;
mod sniff;
mod tables;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::container::Document;
pub use self::container::function_ranges;
pub(crate) use self::names::{Name, mentions};
use self::scanner::Scanner;
use crate::limits::MAX_FILE_BYTES;
use crate::*;

/// Below this size, starting threads costs more than it saves.
pub(crate) const PARALLEL_BYTES: usize = 256 << 10;

/// A place in the source, and what is wrong there.
struct Syntax {
    span: Span,
    message: String,
}

/// Boxed, since the scanner returns one at every token.
type Parsed<T> = Result<T, Box<Syntax>>;

fn error<T>(span: Span, message: impl Into<String>) -> Parsed<T> {
    Err(Box::new(Syntax { span, message: message.into() }))
}

/// Reads one function.
struct Reader<'a> {
    /// The whole source.
    text: &'a str,
    scan: Scanner<'a>,
    function: Function,
    entities: FxHashMap<Name, Entity>,
    /// Scratch space, so that each instruction allocates just what it needs.
    operands: Vec<Operand>,
    errors: Vec<Syntax>,
}

impl Module {
    /// Reads a file's contents. `name` is what messages call it.
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Result<Module, ReadError> {
        Module::from_bytes_with_errors(name, bytes).and_then(without_errors)
    }

    /// Reads MIR from text. `name` is what messages call it.
    pub fn parse(name: impl Into<String>, text: impl Into<String>) -> Result<Module, ReadError> {
        Module::parse_with_errors(name, text).and_then(without_errors)
    }

    /// As [`Module::parse_with_errors`], from a file's contents.
    #[doc(hidden)]
    pub fn from_bytes_with_errors(
        name: impl Into<String>,
        bytes: Vec<u8>,
    ) -> Result<(Module, Vec<ReadError>), ReadError> {
        let name = name.into();
        if let Some(mistake) = sniff::binary(&bytes) {
            return Err(mistake.into_error(Arc::new(Source::new(name, ""))));
        }
        let text = String::from_utf8(bytes).map_err(|bad| {
            let at = bad.utf8_error().valid_up_to();
            ReadError {
                file: Arc::new(Source::new(&name, String::from_utf8_lossy(bad.as_bytes()))),
                span: Some(Span::new(at, at)),
                message: "this byte is not UTF-8".to_owned(),
                help: Some("save the file as UTF-8"),
            }
        })?;
        Module::parse_with_errors(name, text)
    }

    /// Reads what can be read, and gives the syntax errors beside it. Fails only for what is no MIR.
    #[doc(hidden)]
    pub fn parse_with_errors(
        name: impl Into<String>,
        text: impl Into<String>,
    ) -> Result<(Module, Vec<ReadError>), ReadError> {
        let file = Arc::new(Source::new(name, text));
        let failed = |span, message| ReadError { file: file.clone(), span, message, help: None };
        if file.text().len() as u64 > MAX_FILE_BYTES {
            return Err(failed(None, limits::too_large()));
        }
        if let Some(mistake) = sniff::text(file.text()) {
            return Err(mistake.into_error(file));
        }
        let (module, mut errors) = read_module(&file);
        errors.sort_by_key(|syntax| syntax.span.start);
        errors.dedup_by_key(|syntax| file.line_of(syntax.span));
        Ok((module, errors.into_iter().map(|it| failed(Some(it.span), it.message)).collect()))
    }
}

fn without_errors((module, errors): (Module, Vec<ReadError>)) -> Result<Module, ReadError> {
    errors.into_iter().next().map_or(Ok(module), Err)
}

fn read_module(source: &Arc<Source>) -> (Module, Vec<Syntax>) {
    let container::Container { ir, preamble, epilogue, functions: documents, mut errors } =
        container::split(source.text());
    let read = |document: &Document| read_function(source, document);
    let results: Vec<_> = if source.text().len() < PARALLEL_BYTES {
        documents.iter().map(read).collect()
    } else {
        documents.par_iter().map(read).collect()
    };
    let (mut functions, mut names) = (Vec::with_capacity(results.len()), FxHashSet::default());
    for (function, own) in results {
        errors.extend(own);
        match function {
            Some(again) if !names.insert(again.name().to_owned()) => {
                let message = format!("function `{}` is defined twice", again.name());
                errors.push(Syntax { span: again.span(), message });
            }
            function => functions.extend(function),
        }
    }
    let ir =
        ir.map(|[opening, code, closing]| IrModule::new(source.clone(), opening, code, closing));
    (
        Module { ir, functions, source: source.clone(), preamble, epilogue, edge_notice: None },
        errors,
    )
}

/// The function, unless it has no name, and its errors.
fn read_function(source: &Arc<Source>, document: &Document) -> (Option<Function>, Vec<Syntax>) {
    let keys = container::keys(source.text(), document.content);
    if keys.sections.is_empty() {
        return (None, keys.errors);
    }
    let origin = origin::Origin {
        whole: document.whole,
        opening: Span { start: document.whole.start, end: document.content.start },
        closing: Span { start: document.content.end, end: document.whole.end },
        key_indent: keys.indent,
        body_indent: keys.indent + 2,
        ..Default::default()
    };
    let body = keys.sections.iter().find(|section| section.key == "body").map(|body| body.span);
    let header = Header { source: source.clone(), sections: keys.sections };
    let mut reader = Reader {
        text: source.text(),
        scan: Scanner::new(source.text(), Span::default()),
        function: Function::empty(header, origin),
        entities: FxHashMap::default(),
        operands: Vec::new(),
        errors: keys.errors,
    };
    let call_sites = reader.tables();
    if let Some(body) = body {
        reader.body(body);
    }
    reader.function.adopt_call_sites(call_sites);
    reader.function.finish_reading();
    (Some(reader.function).filter(|function| !function.name.is_empty()), reader.errors)
}
