//! Messages on standard error, with the source line that they are about.

use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use mirlathe_ir::{ReadError, Source, Span};

use super::Status;

/// How serious a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Severity {
    Error,
    Warning,
    Note,
}

/// A message, to be completed and then emitted.
#[must_use]
pub(super) struct Message<'a> {
    severity: Severity,
    text: String,
    places: Vec<(&'a Source, Span, String)>,
    notes: Vec<(Level<'static>, String)>,
}

impl<'a> Message<'a> {
    pub(super) fn new(severity: Severity, text: impl Into<String>) -> Message<'a> {
        Message { severity, text: text.into(), places: Vec::new(), notes: Vec::new() }
    }

    /// Shows the line of `span`, if there is one, with `label` under it.
    pub(super) fn at(
        mut self,
        source: &'a Source,
        span: Option<Span>,
        label: impl Into<String>,
    ) -> Self {
        self.places.extend(span.map(|span| (source, span, label.into())));
        self
    }

    pub(super) fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push((Level::NOTE, text.into()));
        self
    }

    pub(super) fn help(mut self, text: impl Into<String>) -> Self {
        self.notes.push((Level::HELP, text.into()));
        self
    }

    /// The message, with escape codes for colour.
    pub(super) fn render(&self) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let snippets =
            self.places.iter().map(|(source, span, label)| snippet(source, *span, label));
        let notes = self.notes.iter().map(|(level, text)| level.clone().message(text));
        let group =
            Group::with_title(level.primary_title(&self.text)).elements(snippets).elements(notes);
        Renderer::styled().render(&[group])
    }

    /// The message without colour.
    pub(super) fn plain(&self) -> String {
        anstream::adapter::strip_str(&self.render()).to_string()
    }

    pub(super) fn emit(self) {
        line(&self.render());
    }
}

/// Only the one line is handed over, so that the cost does not grow with the file.
fn snippet<'a>(
    source: &'a Source,
    span: Span,
    label: &'a str,
) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let line = source.line_of(span);
    let text = source.slice(line);
    let offset = |at: u32| text.floor_char_boundary(at.saturating_sub(line.start) as usize);
    let marked = AnnotationKind::Primary.span(offset(span.start)..offset(span.end.max(span.start)));
    Snippet::source(text)
        .path(source.name())
        .line_start(source.position(span).line)
        .annotation(marked.label(Some(label).filter(|label| !label.is_empty())))
}

/// Writes a line to standard error, in colour only if that is a terminal and `NO_COLOR` is not set.
/// Unlike `eprintln!`, this does not panic on a closed pipe.
pub(super) fn line(text: &str) {
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Reports an error that ends a command, or its work on one file.
pub(super) fn failure(error: &anyhow::Error) -> Status {
    match error.downcast_ref() {
        Some(error) => unreadable(error),
        None => Message::new(Severity::Error, format!("{error:#}")).emit(),
    }
    Status::Unusable
}

/// Reports a syntax error, or a file that is no MIR.
pub(super) fn unreadable(ReadError { file, span, message, help, .. }: &ReadError) {
    let text = if span.is_some() { message.clone() } else { format!("{}: {message}", file.name()) };
    let message = Message::new(Severity::Error, text).at(file, *span, "");
    help.iter().fold(message, |message, &help| message.help(help)).emit();
}
