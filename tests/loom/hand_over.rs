//! The actor and the trainer, in each order of their atomic operations that loom finds.

#[path = "../support/hand_over.rs"]
mod hand_over;

use std::collections::BTreeSet;
use std::sync::Mutex;

use loom::thread::{Builder, JoinHandle};

/// Loom's own stacks are too small for a learner.
fn spawn<R: Send + 'static>(run: impl FnOnce() -> R + Send + 'static) -> JoinHandle<R> {
    Builder::new().stack_size(1 << 16).spawn(run).unwrap()
}

#[test]
fn no_order_loses_a_step_or_tears_a_policy() {
    static ENDINGS: Mutex<BTreeSet<(u32, u32)>> = Mutex::new(BTreeSet::new());
    loom::model(|| {
        let training = spawn(|| {
            let (mut actor, mut trainer) = hand_over::split::<2>();
            // A first round uses every atomic.
            hand_over::act(&mut actor, 0..1);
            (0..2).for_each(|_| hand_over::work(&mut trainer));
            hand_over::act(&mut actor, 1..2);

            let acting = spawn(move || (hand_over::act(&mut actor, 2..4), actor));
            (0..2).for_each(|_| hand_over::work(&mut trainer));
            let (policy, mut actor) = acting.join().unwrap();
            hand_over::check(&mut actor, &mut trainer, 4);
            ENDINGS.lock().unwrap().insert((actor.dropped(), policy as u32));
        });
        training.join().unwrap();
    });
    // With plain atomics, loom would find a single order.
    let endings = ENDINGS.lock().unwrap();
    assert!(endings.len() >= 5, "{endings:?}");
}
