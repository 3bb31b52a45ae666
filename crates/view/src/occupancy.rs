//! A kernel's occupancy, as data and as a sentence.

use std::fmt;

use mirlathe_analysis::Kernel;
use mirlathe_semantics::allocation::Resource;
use serde::Serialize;

use crate::text::counted;

#[derive(Serialize)]
pub(crate) struct Waves {
    waves: usize,
    most_waves: usize,
    estimated: bool,
    vgprs: usize,
    agprs: usize,
    sgprs: usize,
    lds: usize,
    scratch: u64,
    limited_by: Vec<Limit>,
}

#[derive(Serialize)]
struct Limit {
    resource: &'static str,
    /// How many registers or bytes must go to gain a wave.
    excess: Option<usize>,
    #[serde(skip)]
    nouns: [&'static str; 2],
}

impl Waves {
    pub(crate) fn new(kernel: &Kernel) -> Waves {
        let own = &kernel.occupancy;
        let limits = own.bottlenecks.iter().map(|it| Limit {
            resource: it.resource.name(),
            excess: it.excess,
            nouns: match it.resource {
                Resource::Vgprs if own.agprs > 0 => ["VGPR or AGPR", "VGPRs or AGPRs"],
                Resource::Vgprs => ["VGPR", "VGPRs"],
                Resource::Sgprs => ["SGPR", "SGPRs"],
                _ => ["byte of LDS", "bytes of LDS"],
            },
        });
        Waves {
            waves: own.waves,
            most_waves: own.slots,
            estimated: kernel.is_estimate,
            vgprs: own.vgprs,
            agprs: own.agprs,
            sgprs: own.sgprs,
            lds: own.lds,
            scratch: own.scratch,
            limited_by: limits.collect(),
        }
    }
}

impl fmt::Display for Waves {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Waves { waves, most_waves, vgprs, agprs, sgprs, lds, scratch, limited_by, .. } = self;
        let lead = if self.estimated { "estimated occupancy" } else { "occupancy" };
        write!(f, "{lead} {waves} of {most_waves} waves")?;
        if !limited_by.is_empty() {
            let names = Vec::from_iter(limited_by.iter().map(|it| it.resource));
            write!(f, ", limited by {}", names.join(" and "))?;
        }
        let agprs = if *agprs > 0 { format!("AGPRs {agprs}, ") } else { String::new() };
        write!(f, "; VGPRs {vgprs}, {agprs}SGPRs {sgprs}, LDS {lds} B, scratch {scratch} B")?;
        let excess = limited_by.iter().map(|it| Some(counted(it.excess?, it.nouns)));
        match excess.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) {
            Some(all) => write!(f, "; to gain a wave, {} must go", all.join(" and ")),
            None => Ok(()),
        }
    }
}
