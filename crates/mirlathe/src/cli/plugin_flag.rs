//! The flag that `cc` and `audit` share.

use clap::builder::FalseyValueParser;

#[derive(clap::Args)]
pub(super) struct PluginFlag {
    /// Stop and start llc, as without LLVM's headers, instead of loading the plug-in
    #[arg(long, env = "MIRLATHE_NO_PLUGIN", value_parser = FalseyValueParser::new())]
    no_plugin: bool,
}

impl PluginFlag {
    pub(super) fn is_off(&self) -> bool {
        self.no_plugin
    }
}
