//! Generators of seeded C programs. Each program has no undefined behaviour, and prints checksums.

mod aliasing;
mod demands;
mod divergent;
mod kernels;
mod pressure;
mod sve;
mod sve_statements;

pub use aliasing::aliasing;
pub use demands::demands;
pub use divergent::divergent;
pub use kernels::kernels;
pub use pressure::pressure;
pub use sve::sve;

use fastrand::Rng;

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Replaces each `{key}` of `template`, innermost first. `{a|b|c}` is a random choice.
fn expand(
    template: &str,
    rng: &mut Rng,
    mut value: impl FnMut(&str, &mut Rng) -> String,
) -> String {
    let mut text = template.to_owned();
    while let Some(close) = text.find('}') {
        let open = text[..close].rfind('{').expect("a template's braces are balanced");
        let choices: Vec<_> = text[open + 1..close].split('|').collect();
        let filling = match choices[..] {
            [key] => value(key, rng),
            _ => pick(rng, &choices).to_owned(),
        };
        text.replace_range(open..=close, &filling);
    }
    text
}
