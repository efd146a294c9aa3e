// For compare-symbolizer, which builds but never runs it: generic code, inlined deeply.
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::mpsc;
use std::{env, fs, thread};

fn summarise<T: Clone + Debug + Hash + Ord + Send + 'static>(mut items: Vec<T>) {
    let mut counts: HashMap<T, usize> = HashMap::new();
    for item in &items {
        *counts.entry(item.clone()).or_default() += 1;
    }
    let ordered: BTreeMap<_, _> = counts.into_iter().filter(|(_, n)| *n > 1).collect();
    let heap: BinaryHeap<_> = ordered.iter().map(|(item, n)| (*n, item)).collect();
    println!("{:?}", heap.into_sorted_vec());

    items.sort_unstable();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || items.into_iter().try_for_each(|item| sender.send(item)).is_ok());
    println!("{:#?}", receiver.iter().collect::<VecDeque<_>>());
}

fn main() {
    let text: String = env::args().flat_map(fs::read_to_string).collect();
    summarise(text.split_whitespace().map(str::to_lowercase).collect());
    summarise(text.lines().flat_map(str::parse::<i64>).collect());
    summarise(text.char_indices().map(|(at, c)| (c, at % 7)).collect());
}
