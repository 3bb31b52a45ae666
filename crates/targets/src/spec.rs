//! A target as LLVM's flags name it.

/// The values of `-mtriple`, `-march`, `-mcpu` and `-mattr`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetSpec {
    /// `-mtriple`
    pub triple: Option<String>,
    /// `-march`, which replaces the triple's first part.
    pub march: Option<String>,
    /// `-mcpu`
    pub cpu: Option<String>,
    /// Each `-mattr`, such as `+sve,-neon`.
    pub attrs: Vec<String>,
    /// `-target-abi`
    #[doc(hidden)]
    pub abi: Option<String>,
}

impl TargetSpec {
    /// Just a triple.
    pub fn of_triple(triple: &str) -> TargetSpec {
        TargetSpec { triple: Some(triple.to_owned()), ..TargetSpec::default() }
    }

    /// Picks the target's flags out of a command's words: one dash or two, `=` or a space.
    #[doc(hidden)]
    pub fn from_words<'a>(words: impl IntoIterator<Item = &'a str>) -> TargetSpec {
        let mut spec = TargetSpec::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else { continue };
            let (name, value) = flag.split_once('=').map_or((flag, None), |(a, b)| (a, Some(b)));
            let mut value =
                || Some(value.or_else(|| words.next())?.trim_matches(['"', '\'']).to_owned());
            match name {
                "mtriple" => spec.triple = value(),
                "march" => spec.march = value(),
                "mcpu" => spec.cpu = value(),
                "target-abi" => spec.abi = value(),
                "mattr" => spec.attrs.extend(value()),
                _ => {}
            }
        }
        spec
    }

    /// Whether it names an architecture.
    #[doc(hidden)]
    pub fn names_arch(&self) -> bool {
        self.triple.is_some() || self.march.is_some()
    }

    /// The flags that say the same to llc.
    #[doc(hidden)]
    pub fn flags(&self) -> Vec<String> {
        let single = [
            ("mtriple", &self.triple),
            ("march", &self.march),
            ("mcpu", &self.cpu),
            ("target-abi", &self.abi),
        ];
        let single = single.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let all = single.chain(self.attrs.iter().map(|attrs| ("mattr", attrs)));
        all.map(|(name, value)| format!("-{name}={value}")).collect()
    }

    /// Its triple, or else `fallback`, with the architecture of `-march`.
    pub(crate) fn triple_or(&self, fallback: &str) -> String {
        let triple = self.triple.as_deref().unwrap_or(fallback);
        let arch = match self.march.as_deref() {
            None => return triple.to_owned(),
            Some("x86-64") => "x86_64",
            Some("x86") => "i386",
            Some(arch) => arch,
        };
        format!("{arch}{}", triple.find('-').map_or("", |dash| &triple[dash..]))
    }
}
