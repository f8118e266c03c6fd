//! Saving in steps, through failures, and with an async driver.

use std::pin::pin;

use embassy_futures::{block_on, poll_once};
use policy_kernels::formats::flash::{AsyncStore, Error};

use super::mock::{Fault, Flash, Slow, TEARS};
use super::{SHAPE, boot, file, newest, state, trained};
use crate::support::agents::train;
use crate::support::rng;

type Small = Flash<4, 8, 1_024>;

#[test]
fn a_step_is_one_erase_or_one_short_write_and_only_the_last_saves() {
    let (mut learner, mut previous) = (trained("sac", SHAPE, 0), (0, 0));
    for steps in 0.. {
        let (mut flash, checkpoint) = (Small::blank(12), learner.model().checkpoint());
        let mut store = boot(&mut flash);
        let mut saving = store.start(&checkpoint).unwrap();
        let is_done = (0..steps).fold(false, |_, _| saving.step().unwrap());
        if is_done {
            assert_eq!(saving.step(), Ok(true));
        }
        drop(saving);
        let erases: usize = flash.wear.iter().sum();
        assert!(flash.changes <= previous.0 + steps.min(1) && erases <= steps);
        assert!(flash.written <= previous.1 + 256);
        previous = (flash.changes, flash.written);
        assert_eq!(newest(&mut flash).is_some(), is_done);
        if is_done {
            return;
        }
    }
}

#[test]
fn the_learner_goes_on_while_sectors_are_erased_ahead() {
    let (mut flash, mut learner) = (Small::blank(11), trained("sac", SHAPE, 0));
    let mut store = boot(&mut flash);
    let erases = |flash: &Small| flash.wear.iter().sum::<usize>();
    for _ in 0..6 {
        let (before, mut calls) = (erases(store.flash_mut()), 1);
        while !store.erase_ahead(&learner.model().checkpoint()).unwrap() {
            train(&mut *learner, 2, 1, &mut rng(0));
            calls += 1;
        }
        assert_eq!(erases(store.flash_mut()), before + calls);
        store.save(&learner.model().checkpoint()).unwrap();
        assert_eq!(erases(store.flash_mut()), before + calls);
        assert!(calls > 1 && newest(store.flash_mut()) == Some(state(&mut learner)));
    }
}

#[test]
fn a_store_goes_on_after_any_failure_of_its_driver() {
    let (mut flash, files) = (Small::blank(7), [900, 1_900, 9].map(|len| file(len, len)));
    boot(&mut flash).save_bytes(&files[0]).unwrap();
    let mut sound = flash.clone();
    boot(&mut sound).save_bytes(&files[1]).unwrap();
    let cuts =
        (flash.changes..sound.changes).flat_map(|at| TEARS.map(|tear| (Some((at, tear)), None)));
    let faults = (flash.reads..sound.reads).map(|at| (None, Some((at, Fault::Outage))));
    for (cut, fault) in cuts.chain(faults) {
        let mut flash = flash.clone();
        (flash.cut, flash.fault) = (cut, fault);
        let mut store = boot(&mut flash);
        let failure = store.start_bytes(&files[1]).and_then(|mut saving| {
            saving.finish().inspect_err(|_| assert_eq!(saving.step(), Err(Error::Abandoned)))
        });
        assert!(matches!(failure, Err(Error::Flash(_))));
        store.flash_mut().fault = None;
        let survivor = newest(&mut (*store.flash_mut()).clone()).unwrap();
        assert!(files[..2].contains(&survivor));
        // The next save spares that file, even if the failed save had in truth committed it.
        store.start_bytes(&files[2]).unwrap().step().unwrap();
        assert_eq!(newest(&mut (*store.flash_mut()).clone()), Some(survivor));
        store.save_bytes(&files[2]).unwrap();
        assert_eq!(newest(&mut flash).as_ref(), Some(&files[2]));
    }
}

#[test]
fn a_worn_cell_is_an_error_and_not_a_lost_file() {
    for (stuck, offset) in [(1_024, 1_024), (1_300, 1_280)] {
        let mut flash = Small::blank(2);
        boot(&mut flash).save_bytes(&file(500, 0)).unwrap();
        flash.stuck = Some(stuck);
        assert_eq!(boot(&mut flash).save_bytes(&file(500, 1)), Err(Error::Unreliable { offset }));
        assert_eq!(newest(&mut flash), Some(file(500, 0)));
    }
}

#[test]
fn a_bad_read_is_never_handed_over() {
    let mut flash = Small::blank(2);
    boot(&mut flash).save_bytes(&file(500, 0)).unwrap();
    newest(&mut flash);
    let first = std::mem::take(&mut flash.reads);
    let outcomes = (0..first).map(|read| {
        (flash.reads, flash.fault) = (0, Some((read, Fault::FlippedBit)));
        boot(&mut flash).read(&mut [0; 600]).map(|bytes| assert_eq!(bytes.unwrap(), file(500, 0)))
    });
    let errors: Vec<_> = outcomes.filter_map(Result::err).collect();
    assert!(
        !errors.is_empty() && errors.iter().all(|error| *error == Error::Unreliable { offset: 0 })
    );
}

#[test]
fn the_async_store_writes_and_restores_what_the_blocking_one_does() {
    let (mut flash, mut restored) = (Small::blank(11), trained("sac", SHAPE, 9));
    let mut store = AsyncStore::new(Slow(flash.clone()), 0..11 * 1_024).unwrap();
    for seed in 0..6 {
        let mut learner = trained("sac", SHAPE, seed);
        let (expected, checkpoint) = (state(&mut learner), learner.model().checkpoint());
        boot(&mut flash).save(&checkpoint).unwrap();
        {
            let mut save = pin!(store.save(&checkpoint));
            assert!(poll_once(&mut save).is_pending());
            block_on(save).unwrap();
        }
        assert!(store.flash_mut().0.bytes == flash.bytes);
        assert_eq!(block_on(store.restore(restored.model())), Ok(true));
        assert!(state(&mut restored) == expected);
        assert_eq!(block_on(store.read(&mut [0; 6_000])), Ok(Some(&expected[..])));
    }
}

#[test]
fn an_async_save_may_be_cancelled_at_any_await() {
    let (mut flash, files) = (Small::blank(4), [0, 1, 2].map(|seed| file(1_100, seed)));
    boot(&mut flash).save_bytes(&files[0]).unwrap();
    for polls in 1.. {
        let mut store = AsyncStore::new(Slow(flash.clone()), 0..4_096).unwrap();
        let mut saving = block_on(store.start_bytes(&files[1])).unwrap();
        let is_done = {
            let mut rest = pin!(saving.finish());
            (0..polls).any(|_| poll_once(&mut rest).is_ready())
        };
        assert_eq!(block_on(saving.step()), if is_done { Ok(true) } else { Err(Error::Abandoned) });
        drop(saving);
        assert!(files[..2].contains(&newest(&mut store.flash_mut().0).unwrap()));
        block_on(store.save_bytes(&files[2])).unwrap();
        assert_eq!(newest(&mut store.into_flash().0).as_ref(), Some(&files[2]));
        if is_done {
            return assert!(polls > 20);
        }
    }
}
