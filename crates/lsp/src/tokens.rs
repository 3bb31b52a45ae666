//! Cuts a function's text into tokens, line by line, whatever is wrong with it.

use mirlathe_ir::schema::keys_in_line;
use mirlathe_ir::{Entity, Function, Inst, ir_tokens};

use crate::text::Bytes;

/// What a `%` name may stand for. Each has numbers of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    VReg,
    Block,
    Stack,
    FixedStack,
    Constant,
    JumpTable,
}

/// Each space but the registers', with what its names begin with, and the key of its rows.
const SPACES: [(Space, &str, &str); 5] = [
    (Space::Block, "%bb.", "body"),
    (Space::Stack, "%stack.", "stack"),
    (Space::FixedStack, "%fixed-stack.", "fixedStack"),
    (Space::Constant, "%const.", "constants"),
    (Space::JumpTable, "%jump-table.", "jumpTable"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Name(Space),
    Physical,
    Opcode,
    /// A flag or a keyword, a call mask, or a type.
    Word,
    Class,
    SubIndex,
    /// A global, a symbol, an IR value or metadata.
    Foreign,
    Number,
    String,
    Comment,
    Key,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub(crate) range: Bytes,
    pub(crate) kind: Kind,
    /// The name or number without sigil and suffix.
    pub(crate) id: Bytes,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Use,
    /// A result, or a label.
    Definition,
    /// The `id` of a row.
    Row,
}

impl Space {
    pub(crate) fn prefix(self) -> &'static str {
        SPACES.iter().find(|row| row.0 == self).map_or("%", |row| row.1)
    }

    /// All of its entities in `function`.
    pub(crate) fn entities(self, function: &Function) -> Vec<Entity> {
        let objects =
            |fixed| function.stack_objects().filter(move |&it| function[it].fixed == fixed);
        match self {
            Space::VReg => function.vregs().map(Entity::VReg).collect(),
            Space::Block => function.layout().blocks().map(Entity::Block).collect(),
            Space::Stack => objects(false).map(Entity::Stack).collect(),
            Space::FixedStack => objects(true).map(Entity::Stack).collect(),
            Space::Constant => function.constants().map(Entity::Constant).collect(),
            Space::JumpTable => function.jump_tables().map(Entity::JumpTable).collect(),
        }
    }

    pub(crate) fn entity(self, function: &Function, id: &str) -> Option<Entity> {
        let name = format!("{}{id}", self.prefix());
        self.entities(function).into_iter().find(|&entity| function.name_of(entity) == name)
    }

    pub(crate) fn all() -> impl Iterator<Item = Space> {
        std::iter::once(Space::VReg).chain(SPACES.map(|row| row.0))
    }
}

impl Token {
    fn plain(range: Bytes, kind: Kind) -> Token {
        Token { id: range.clone(), range, kind, role: Role::Use }
    }

    pub(crate) fn is_register(&self) -> bool {
        matches!(self.kind, Kind::Physical | Kind::Name(Space::VReg))
    }
}

pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-') || !byte.is_ascii()
}

/// The lines of `text` without their ends, each with its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    text.split(['\n', '\r']).map(move |line| {
        next += line.len() + 1;
        (next - line.len() - 1, line)
    })
}

/// The top-level key that a line opens, if the function's keys are indented by `indent`.
fn section_of<'t>(line: &'t str, indent: &mut Option<usize>) -> Option<&'t str> {
    let (at, key) = keys_in_line(line).next()?;
    (at <= *indent.get_or_insert(at)).then_some(key)
}

/// The top-level key above the line in which `before` ends, unless that line is in the margin.
pub(crate) fn section_at(before: &str) -> Option<&str> {
    let (above, line) = before.rsplit_once(['\n', '\r']).unwrap_or(("", before));
    let mut indent = None;
    let section = lines(above).filter_map(|(_, line)| section_of(line, &mut indent)).last();
    section.filter(|_| line.len() - line.trim_start().len() > indent.unwrap_or(0))
}

/// The tokens of a function's document, in order.
pub(crate) fn of_function(text: &str) -> Vec<Token> {
    let (mut tokens, mut indent, mut section) = (Vec::new(), None, "");
    for (at, line) in lines(text) {
        let opened = section_of(line, &mut indent);
        section = opened.unwrap_or(section);
        let mut lexer = Lexer { text: &text[..at + line.len()], at, tokens: &mut tokens };
        if section == "body" && opened.is_none() && line.starts_with([' ', '\t']) {
            lexer.code();
        } else if !line.starts_with("---") && !line.starts_with("...") {
            lexer.yaml(section);
        }
    }
    tokens
}

/// The tokens of `inst`, which was read from the function's source.
pub(crate) fn of_instruction(function: &Function, inst: Inst) -> Vec<Token> {
    let (span, mut tokens) = (function.inst_span(inst).unwrap_or_default().range(), Vec::new());
    Lexer { text: &function.source().text()[..span.end], at: span.start, tokens: &mut tokens }
        .code();
    tokens
}

/// The tokens of the comments and the IR above the first function.
pub(crate) fn of_head(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    for (at, line) in lines(text).filter(|(_, line)| !line.starts_with(['-', '.'])) {
        if line.trim_start().starts_with(['#', ';']) {
            tokens.push(Token::plain(at..at + line.len(), Kind::Comment));
            continue;
        }
        tokens.extend(ir_tokens(line).filter_map(|(start, token)| {
            let kind = match token.as_bytes()[0] {
                b'@' | b'%' | b'!' | b'#' | b'$' => Kind::Foreign,
                b'"' => Kind::String,
                b'0'..=b'9' | b'-' => Kind::Number,
                b'a'..=b'z' => Kind::Word,
                _ => return None,
            };
            Some(Token::plain(at + start..at + start + token.len(), kind))
        }));
    }
    tokens
}

/// Reads one line.
struct Lexer<'a> {
    /// All up to the line's end.
    text: &'a str,
    at: usize,
    tokens: &'a mut Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> Bytes {
        let start = self.at;
        self.at += self.rest().bytes().take_while(|&byte| wanted(byte)).count();
        start..self.at
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    /// Goes past the next `closing`, or to the end.
    fn past(&mut self, closing: &str) {
        self.at += self.rest().find(closing).map_or(self.rest().len(), |at| at + closing.len());
    }

    fn push(&mut self, start: usize, kind: Kind, id: Bytes) {
        if start < self.at {
            self.tokens.push(Token { id, ..Token::plain(start..self.at, kind) });
        }
    }

    /// A name that may have dots or quotes.
    fn long_name(&mut self) -> Bytes {
        let start = self.at;
        if self.eat("\"") {
            self.past("\"");
        }
        self.take(|byte| is_name_byte(byte) || matches!(byte, b'.' | b'$'));
        start..self.at
    }

    fn numbered(&mut self, start: usize, space: Space) {
        let id = self.take(|byte| byte.is_ascii_digit());
        if self.eat(".") {
            self.long_name();
        }
        self.push(start, Kind::Name(space), id);
    }

    /// What follows `mark`, if it is here.
    fn suffix(&mut self, mark: &str, kind: Kind) {
        if !self.rest().starts_with("::") && self.eat(mark) {
            let id = self.take(is_name_byte);
            self.push(id.start, kind, id);
        }
    }

    /// Takes a token that begins with a sigil, a quote or a digit. Returns whether there is one.
    fn operand(&mut self) -> bool {
        let start = self.at;
        if let Some(&(space, ..)) = SPACES.iter().find(|row| self.eat(row.1)) {
            self.numbered(start, space);
        } else if self.eat("%subreg.") {
            let id = self.take(is_name_byte);
            self.push(start, Kind::SubIndex, id);
        } else if ["%ir.", "%ir-block.", "@", "&", "!"].iter().any(|sigil| self.eat(sigil)) {
            let id = self.long_name();
            self.push(start, Kind::Foreign, id);
        } else if self.eat("%") {
            let id = self.take(is_name_byte);
            self.push(start, Kind::Name(Space::VReg), id);
            self.suffix(".", Kind::SubIndex);
            self.suffix(":", Kind::Class);
        } else if self.eat("$") {
            let id = self.take(is_name_byte);
            self.push(start, Kind::Physical, id);
        } else if self.eat("\"") {
            self.past("\"");
            self.push(start, Kind::String, start..self.at);
        } else if self.rest().trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
            let id = self.take(|byte| is_name_byte(byte) || matches!(byte, b'.' | b'+'));
            self.push(start, Kind::Number, id);
        }
        self.at > start
    }

    fn comment(&mut self) {
        self.tokens.push(Token::plain(self.at..self.text.len(), Kind::Comment));
        self.at = self.text.len();
    }

    fn code(&mut self) {
        self.take(|byte| byte.is_ascii_whitespace());
        let (first, start) = (self.tokens.len(), self.at);
        let is_label = self.eat("bb.");
        if is_label {
            self.numbered(start, Space::Block);
            self.tokens[first].role = Role::Definition;
        }
        let has_no_opcode =
            is_label || ["liveins:", "successors:"].iter().any(|it| self.rest().starts_with(it));
        let (mut wants_opcode, mut defines) = (!has_no_opcode, false);
        while let Some(byte) = self.rest().bytes().next() {
            let (start, count) = (self.at, self.tokens.len());
            if byte == b';' {
                self.comment();
            } else if self.eat("/*") {
                self.past("*/");
                self.push(start, Kind::Comment, start..self.at);
            } else if self.operand() {
                if std::mem::take(&mut defines) && self.tokens[count].is_register() {
                    self.tokens[count].role = Role::Definition;
                }
            } else if is_name_byte(byte) {
                let id = self.take(is_name_byte);
                let word = &self.text[id.clone()];
                let is_opcode = wants_opcode && word.bytes().any(|byte| byte.is_ascii_uppercase());
                (wants_opcode, defines) =
                    (wants_opcode && !is_opcode, defines || matches!(word, "def" | "implicit-def"));
                self.push(start, if is_opcode { Kind::Opcode } else { Kind::Word }, id);
            } else {
                if byte == b'=' && wants_opcode {
                    let results =
                        self.tokens[first..].iter_mut().filter(|token| token.is_register());
                    results.for_each(|token| token.role = Role::Definition);
                }
                self.at += 1;
            }
        }
    }

    fn yaml(&mut self, section: &str) {
        let rows = SPACES.iter().find(|row| row.2 == section).map(|row| row.0);
        let rows = rows.or((section == "registers").then_some(Space::VReg));
        let first = self.at;
        let mut keys = keys_in_line(self.rest())
            .map(|(at, key)| first + at..first + at + key.len())
            .peekable();
        let mut key = "";
        while let Some(byte) = self.rest().bytes().next() {
            let count = self.tokens.len();
            while keys.next_if(|range| range.start < self.at).is_some() {}
            if let Some(range) = keys.next_if(|range| range.start == self.at) {
                (key, self.at) = (&self.text[range.clone()], range.end);
                self.tokens.push(Token::plain(range, Kind::Key));
            } else if byte == b'#' {
                self.comment();
            } else if key != "value" && byte != b'"' && self.operand() {
                let token = &mut self.tokens[count];
                if let Some(space) = rows.filter(|_| key == "id" && token.kind == Kind::Number) {
                    (token.kind, token.role) = (Kind::Name(space), Role::Row);
                }
            } else if is_name_byte(byte) && byte != b'-' {
                let id = self.take(is_name_byte);
                self.push(id.start, if key == "class" { Kind::Class } else { Kind::String }, id);
            } else {
                self.at += 1;
            }
        }
    }
}
