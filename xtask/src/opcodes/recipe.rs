//! What the confirmation must know of each machine.

use mirlathe_ir::InstData;

use crate::supply::Machine;

/// A cell that the harness loads and stores.
pub(super) struct Register {
    pub(super) name: String,
    /// Its first word in the harness's state.
    pub(super) word: usize,
    pub(super) bits: u32,
    /// For flags: which bits the harness may set, and how far up the machine keeps them.
    pub(super) flags: Option<(u64, u32)>,
    load: String,
    store: String,
}

pub(super) struct Recipe {
    pub(super) machine: Machine,
    pub(super) vector_bits: u32,
    pub(super) features: &'static str,
    pub(super) llc_flags: &'static [&'static str],
    /// Those that need another register for loading come first.
    pub(super) registers: Vec<Register>,
    pub(super) words: usize,
    /// The class of a pointer, and the register that marks a branch as not taken.
    pub(super) pointers: &'static str,
    pub(super) marker: &'static str,
    /// The instructions that set the marker, and that return.
    pub(super) mark: &'static str,
    pub(super) ret: &'static str,
    /// The assembly before the loads, between them and the stores, and behind those.
    frame: [String; 3],
    /// Whether a single in a wider register must have ones above it.
    pub(super) boxes_floats: bool,
    /// Whether the machine faults on each access that we call misaligned. QEMU lets some pass.
    pub(super) checks_alignment: bool,
    /// The lines that must stand before and behind an instruction.
    pub(super) company: fn(&InstData, &dyn Fn(usize) -> String) -> [String; 2],
}

/// The `vsetvli` for a pseudo of RISC-V's vector extension. Its length is the last register, and its width follows.
fn vector_settings(data: &InstData, operand: &dyn Fn(usize) -> String) -> Option<String> {
    let name = data.opcode.as_str().strip_prefix("PseudoV")?.trim_end_matches("_MASK");
    let group = ["_M1", "_MF2", "_MF4", "_MF8"].iter().position(|it| name.ends_with(it))? as i64;
    let length = data.regs().filter(|it| !it.1.is_implicit()).last()?.0;
    let settings = (data.imm(length + 1)? - 3) << 3 | -group & 7;
    Some(format!(
        "$x0 = VSETVLI {}, {settings}, implicit-def $vl, implicit-def $vtype",
        operand(length)
    ))
}

impl Recipe {
    /// `{}` in the two instructions stands for the offset in the state.
    fn add(&mut self, name: String, bits: u32, load: &str, store: &str) -> &mut Register {
        let [load, store] =
            [load, store].map(|text| text.replace("{}", &(8 * self.words).to_string()));
        self.registers.push(Register { name, word: self.words, bits, flags: None, load, store });
        self.words += bits.div_ceil(64) as usize;
        self.registers.last_mut().expect("one was just added")
    }

    pub(super) fn of(machine: Machine, vector_bits: u32) -> Option<Recipe> {
        let mut recipe = Recipe {
            machine,
            vector_bits,
            features: "",
            llc_flags: &[],
            registers: Vec::new(),
            words: 0,
            pointers: "",
            marker: "",
            mark: "",
            ret: "",
            frame: Default::default(),
            boxes_floats: false,
            checks_alignment: machine == Machine::X86_64,
            company: |_, _| Default::default(),
        };
        match machine {
            Machine::X86_64 => recipe.x86(),
            Machine::AArch64 => recipe.aarch64(),
            Machine::RiscV => recipe.riscv(),
            Machine::Hexagon => recipe.hexagon(),
            _ => return None,
        }
        Some(recipe)
    }

    fn x86(&mut self) {
        self.features = "+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt,+movbe,+cx16,+prfchw";
        self.llc_flags = &["-x86-use-vzeroupper=false"];
        (self.pointers, self.marker, self.mark, self.ret) =
            ("gr64", "r15", "$r15 = MOV64ri 1", "RET64");
        self.add(
            "eflags".into(),
            12,
            "pushq state+{}(%rip); popfq",
            "pushfq; popq state+{}(%rip); andq $0x8c5, state+{}(%rip)",
        )
        .flags = Some((0x8c5, 0));
        let numbered = (8..16).map(|nth| format!("r{nth}"));
        for name in ["rax", "rcx", "rdx", "rbx", "rbp", "rsi", "rdi"]
            .map(String::from)
            .into_iter()
            .chain(numbered)
        {
            self.add(
                name.clone(),
                64,
                &format!("movq state+{{}}(%rip), %{name}"),
                &format!("movq %{name}, state+{{}}(%rip)"),
            );
        }
        for name in (0..16).map(|nth| format!("ymm{nth}")) {
            self.add(
                name.clone(),
                256,
                &format!("vmovdqu state+{{}}(%rip), %{name}"),
                &format!("vmovdqu %{name}, state+{{}}(%rip)"),
            );
        }
        self.frame = [
            "pushq %rax".into(),
            format!("callq *state+{}(%rip)", 8 * self.words),
            "vzeroupper; callq finished".into(),
        ];
    }

    fn aarch64(&mut self) {
        self.features = "+v9a,+sve2,+fullfp16,+sha3,+rcpc-immo";
        (self.pointers, self.marker, self.mark, self.ret) =
            ("gpr64", "x28", "$x28 = MOVZXi 1, 0", "RET undef $lr");
        let at = "mov x0, {}; add x0, x0, x30;";
        self.add(
            "nzcv".into(),
            4,
            "ldr x0, [x30, {}]; msr nzcv, x0",
            "mrs x0, nzcv; str x0, [x30, {}]",
        )
        .flags = Some((0xf, 28));
        for (letter, count, bits) in [('z', 32, self.vector_bits), ('p', 16, self.vector_bits / 8)]
        {
            for name in (0..count).map(|nth| format!("{letter}{nth}")) {
                self.add(
                    name.clone(),
                    bits,
                    &format!("{at} ldr {name}, [x0]"),
                    &format!("{at} str {name}, [x0]"),
                );
            }
        }
        for name in (0..29).map(|nth| format!("x{nth}")) {
            self.add(
                name.clone(),
                64,
                &format!("ldr {name}, [x30, {{}}]"),
                &format!("str {name}, [x30, {{}}]"),
            );
        }
        let base = "adrp x30, state; add x30, x30, :lo12:state";
        self.frame = [
            base.into(),
            format!("ldr x30, [x30, {}]; blr x30; {base}", 8 * self.words),
            "b finished".into(),
        ];
        self.company = |data, operand| {
            let (name, last) = (data.opcode.as_str(), data.operands.len().saturating_sub(1));
            let (size, mut lines) = (&name[name.len() - 1..], <[String; 2]>::default());
            if name.starts_with("STXR") || name.starts_with("STLXR") {
                lines[0] = format!(
                    "${}28 = LDXR{size} {}",
                    if size == "X" { 'x' } else { 'w' },
                    operand(last)
                );
            } else if name.starts_with("STXP") || name.starts_with("STLXP") {
                lines[0] =
                    format!("${0}28, ${0}zr = LDXP{size} {1}", size.to_lowercase(), operand(last));
            } else if name == "MOVPRFX_ZZ" {
                lines[1] = format!("{0} = ADD_ZI_B {0}, 0, 0", operand(0));
            } else if name.starts_with("MOVPRFX") {
                lines[1] =
                    format!("{0} = LSL_ZPmI_{size} {1}, {0}, 0", operand(0), operand(last - 1));
            }
            lines
        };
    }

    fn riscv(&mut self) {
        (self.features, self.boxes_floats) = ("+m,+a,+f,+d,+c,+zba,+zbb,+zbs,+zicond,+v", true);
        (self.pointers, self.marker, self.mark, self.ret) =
            ("gpr", "x31", "$x31 = ADDI $x0, 1", "PseudoRET");
        for name in (0..32).map(|nth| format!("v{nth}")) {
            let at = "li t0, {}; add t0, t0, ra;";
            self.add(
                name.clone(),
                self.vector_bits,
                &format!("{at} vl1r.v {name}, (t0)"),
                &format!("{at} vs1r.v {name}, (t0)"),
            );
        }
        for nth in 0..32 {
            self.add(
                format!("f{nth}_d"),
                64,
                &format!("fld f{nth}, {{}}(ra)"),
                &format!("fsd f{nth}, {{}}(ra)"),
            );
        }
        for name in (5..32).map(|nth| format!("x{nth}")) {
            self.add(
                name.clone(),
                64,
                &format!("ld {name}, {{}}(ra)"),
                &format!("sd {name}, {{}}(ra)"),
            );
        }
        self.frame = [
            "lla ra, state".into(),
            format!("ld ra, {}(ra); jalr ra; lla ra, state", 8 * self.words),
            "tail finished".into(),
        ];
        self.company = |data, operand| {
            if let Some(line) = vector_settings(data, operand) {
                return [line, String::new()];
            }
            let size = data.opcode.as_str().strip_prefix("SC_").and_then(|rest| rest.get(..1));
            [
                size.map_or(String::new(), |size| format!("$x31 = LR_{size} {}", operand(2))),
                String::new(),
            ]
        };
    }

    fn hexagon(&mut self) {
        (self.features, self.llc_flags) = ("+v67,-small-data", &["-mcpu=hexagonv67"]);
        (self.pointers, self.marker, self.mark, self.ret) =
            ("intregs", "r28", "$r28 = A2_tfrsi 1", "PS_jmpret undef $r31, implicit-def $pc");
        let (at, kept) = ("memw(##state+{})", || {
            (8..14).map(|pair| (format!("r{}:{}", 2 * pair + 1, 2 * pair), 8 * (pair - 8)))
        });
        for (name, bits) in [("p0", 8), ("p1", 8), ("p2", 8), ("p3", 8), ("m0", 32), ("m1", 32)] {
            self.add(
                name.into(),
                bits,
                &format!("r0 = {at}\n{name} = r0"),
                &format!("r0 = {name}\n{at} = r0"),
            );
        }
        for name in (0..29).map(|nth| format!("r{nth}")) {
            self.add(name.clone(), 32, &format!("{name} = {at}"), &format!("{at} = {name}"));
        }
        self.frame = [
            kept().fold("allocframe(#48)".into(), |text, (pair, at)| {
                format!("{text}\nmemd(r29+#{at}) = {pair}")
            }),
            format!("r31 = memw(##state+{})\ncallr r31", 8 * self.words),
            kept().rfold("dealloc_return".into(), |text, (pair, at)| {
                format!("{pair} = memd(r29+#{at})\n{text}")
            }),
        ];
        self.company = |data, operand| {
            let name = data.opcode.as_str();
            if let Some(size) =
                name.strip_suffix("_locked").and_then(|it| it.split_once("store")).map(|it| it.1)
            {
                let load = if size == "w" { "L2_loadw" } else { "L4_loadd" };
                let (value, address) = (operand(2), operand(1));
                let add = if size == "w" { "A2_add" } else { "A2_addp" };
                return [
                    format!(
                        "{value} = {load}_locked {address}\n    {value} = {add} {value}, {value}"
                    ),
                    String::new(),
                ];
            }
            // What is read as new must be made in the same packet, and differs from the old.
            let uses = data.regs().filter(|(_, it)| it.is_use() && !it.is_implicit());
            let uses = Vec::from_iter(uses.map(|it| operand(it.0)));
            let stem = name.split('_').nth(1).unwrap_or_default();
            let value = match () {
                _ if name.contains("jumpnv") => uses.get(usize::from(stem.starts_with("cmplt"))),
                _ => uses
                    .last()
                    .filter(|_| ["rbnew", "rhnew", "rinew"].iter().any(|it| stem.contains(it))),
            };
            let is_new = ["tnew", "fnew", "newi", "wnew"].iter().any(|it| stem.contains(it));
            let predicate = uses.first().filter(|_| is_new).map(|it| format!("{it} = C2_not {it}"));
            let makers = Vec::from_iter(
                predicate.into_iter().chain(value.map(|it| format!("{it} = A2_addi {it}, 1"))),
            );
            match makers.is_empty() {
                true => Default::default(),
                false => [format!("BUNDLE 0 {{\n    {}", makers.join("\n    ")), "}".into()],
            }
        };
    }

    /// The function that loads all registers, makes the call, and stores them again.
    pub(super) fn trampoline(&self) -> String {
        let loads = self.registers.iter().map(|it| &it.load);
        let stores = self.registers.iter().rev().map(|it| &it.store);
        let [before, call, after] = &self.frame;
        let lines = [before].into_iter().chain(loads).chain([call]).chain(stores).chain([after]);
        lines
            .fold(".text\n.globl trampoline\n.p2align 2\ntrampoline:\n".to_owned(), |text, line| {
                text + line + "\n"
            })
    }
}
