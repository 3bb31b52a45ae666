//! Instantiates much of Rust's standard library, with enums, trait objects, unwinding and atomics.
//! It avoids `HashMap`, whose code is particular to the host.

use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::fmt::{self, Write};
use std::iter::Peekable;
use std::str::SplitWhitespace;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Debug, PartialEq)]
enum Expression {
    Number(i128),
    Ratio(f64),
    Name(String),
    List(Vec<Expression>),
}

fn parse(words: &mut Peekable<SplitWhitespace>) -> Result<Expression, Box<dyn fmt::Debug>> {
    let word = words.next().ok_or_else(|| Box::new("the text ends") as Box<dyn fmt::Debug>)?;
    if word != "(" {
        let number = word.parse().map(Expression::Number);
        let number = number.or_else(|_| word.parse().map(Expression::Ratio));
        return Ok(number.unwrap_or_else(|_| Expression::Name(word.to_uppercase())));
    }
    let mut items = Vec::new();
    while words.next_if_eq(&")").is_none() {
        items.push(parse(words)?);
    }
    Ok(Expression::List(items))
}

fn value(expression: &Expression, names: &mut BTreeMap<String, i128>) -> Option<i128> {
    match expression {
        Expression::Number(number) => Some(*number),
        Expression::Ratio(ratio) => Some(ratio.round() as i128),
        Expression::Name(name) => {
            let fresh = names.len() as i128;
            Some(names.remove(name).unwrap_or_else(|| *names.entry(name.clone()).or_insert(fresh)))
        }
        Expression::List(items) => items.iter().try_fold(1i128, |all, item| {
            all.checked_mul(31)?.checked_add(value(item, names)?).map(|sum| sum % 1_000_003)
        }),
    }
}

fn main() {
    let text = std::env::args().nth(1).unwrap_or_else(|| "( a 1 ( b 2.5 a ) 77 )".to_owned());
    let tree = parse(&mut text.split_whitespace().peekable()).unwrap();
    let steps = Arc::new(AtomicU64::new(0));
    let mut numbers: Vec<u32> = (0..900u32).map(|n| n.wrapping_mul(2_654_435_761) >> 20).collect();
    numbers.sort_by_key(|n| (steps.fetch_add(1, Ordering::AcqRel), n.count_ones()).1);
    let mut heap = BinaryHeap::from(numbers.clone());
    numbers.sort_unstable();
    numbers.dedup();
    let mut recent: VecDeque<u32> = std::iter::from_fn(|| heap.pop()).step_by(7).collect();
    recent.rotate_left(5);
    recent.retain(|n| numbers.binary_search(&(n + 1)).is_err());
    let mut report = format!("{tree:?} {:?}", value(&tree.clone(), &mut BTreeMap::new()));
    write!(report, " {:x?} {}", recent.make_contiguous().chunks(3).last(), numbers.len()).unwrap();
    println!("{}", report.replace("Name", "name"));
}
