//! LLVM's way with flags: a long flag may have one dash, and a switch a truth value.

use std::ffi::OsString;

use clap::{Arg, Command};

/// `args` with a second dash on each long flag of the chosen command. The values of flags,
/// and all behind `--`, stay as they are. So do the arguments of a command that passes them on.
pub(super) fn with_two_dashes(root: &Command, mut args: Vec<OsString>) -> Vec<OsString> {
    let mut command = root;
    let mut is_value = false;
    let mut switched_off = Vec::new();
    for (place, arg) in args.iter_mut().enumerate().skip(1) {
        let bytes = arg.as_encoded_bytes();
        let name = bytes.split(|&byte| byte == b'=').next().unwrap_or_default();
        let (has_value, name) = (name.len() < bytes.len(), String::from_utf8_lossy(name));
        if std::mem::take(&mut is_value) {
            continue;
        }
        if name == "--" || command.get_positionals().any(Arg::is_allow_hyphen_values_set) {
            break;
        }
        let Some(flag) = name.strip_prefix('-') else {
            command = command.find_subcommand(&*name).unwrap_or(command);
            continue;
        };
        let word = flag.trim_start_matches('-');
        let long = command.get_arguments().find(|known| is_called(known, word));
        let short = || {
            command
                .get_arguments()
                .find(|known| known.get_short().map(String::from).as_deref() == Some(flag))
        };
        is_value = !has_value && long.or_else(short).is_some_and(takes_next);
        // A flag that is not known is then named whole in the error, not by its first letter.
        let mut shorts = command.get_arguments().filter_map(Arg::get_short);
        let is_word = word.len() > 1 && word.starts_with(char::is_alphabetic);
        let value = arg.to_str().and_then(|arg| Some(arg.split_once('=')?.1));
        let is_switch = long.is_some_and(|long| !long.get_action().takes_values());
        if let Some(is_on) = value.filter(|_| is_switch).and_then(truth) {
            *arg = format!("--{word}").into();
            switched_off.extend((!is_on).then_some(place));
        } else if word == flag
            && (long.is_some() || is_word && !shorts.any(|it| word.starts_with(it)))
        {
            let mut dashed = OsString::from("-");
            dashed.push(&arg);
            *arg = dashed;
        }
    }
    switched_off.into_iter().rev().for_each(|place| drop(args.remove(place)));
    args
}

fn truth(value: &str) -> Option<bool> {
    match value {
        "1" | "true" | "True" | "TRUE" => Some(true),
        "0" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn is_called(arg: &Arg, name: &str) -> bool {
    arg.get_long() == Some(name) || arg.get_all_aliases().is_some_and(|all| all.contains(&name))
}

pub(super) fn takes_next(arg: &Arg) -> bool {
    arg.get_action().takes_values() && !arg.is_require_equals_set()
}
