//! A power cut at every write and erase.

use embedded_storage::nor_flash::NorFlashErrorKind;
use policy_kernels::formats::flash::{Error, Store};

use super::mock::{Flash, TEARS, Tear};
use super::{SHAPE, boot, checkpoint_len, file, newest, state, trained};

type Outcome = Result<(), Error<NorFlashErrorKind>>;

/// Cuts a save at each of its changes, in each way. `then` gets what is left of the flash, and whether
/// the save's last write had reached it whole.
fn cut_everywhere<const R: usize, const W: usize, const E: usize>(
    flash: &Flash<R, W, E>,
    tears: &[Tear],
    mut save: impl FnMut(Store<&mut Flash<R, W, E>>) -> Outcome,
    mut then: impl FnMut(&mut Flash<R, W, E>, bool),
) {
    let mut uncut = flash.clone();
    save(boot(&mut uncut)).unwrap();
    assert!(uncut.changes >= flash.changes + 3);
    for change in flash.changes..uncut.changes {
        for &tear in tears {
            let mut flash = flash.clone();
            flash.cut = Some((change, tear));
            assert_eq!(save(boot(&mut flash)), Err(Error::Flash(NorFlashErrorKind::Other)));
            assert_eq!(flash.changes, change + 1, "nothing may follow a failure");
            let is_saved = change + 1 == uncut.changes && flash.reads_as(&uncut);
            then(&mut flash, is_saved);
        }
    }
}

/// Each checkpoint takes three of the seven sectors, so eight saves start at every sector.
fn checkpoints<const R: usize, const W: usize>() {
    let mut learners: Vec<_> = (0..10).map(|seed| trained("dqn", SHAPE, seed)).collect();
    let states: Vec<_> = learners.iter_mut().map(state).collect();
    let mut restored = trained("dqn", SHAPE, 20);
    assert_eq!((checkpoint_len(&mut restored) + 64).div_ceil(768), 3);
    let mut start_up = |flash: &mut Flash<R, W, 768>| {
        let is_found = boot(flash).restore(restored.model()).unwrap();
        is_found.then(|| state(&mut restored))
    };
    let mut flash = Flash::<R, W, 768>::blank(7);
    for save in 0..8_usize {
        let [first, second, third, ..] = &mut learners[save..] else { unreachable!() };
        let [first, second, third] = [first, second, third].map(|agent| agent.model().checkpoint());
        let mut second_tears = TEARS.chunks(1).cycle().step_by(2).skip(save);
        cut_everywhere(
            &flash,
            &TEARS,
            |mut store| store.save(&first),
            |flash, is_saved| {
                let survivor = if is_saved { Some(save) } else { save.checked_sub(1) };
                assert_eq!(start_up(flash).as_ref(), survivor.map(|save| &states[save]));
                let tear = second_tears.next().unwrap();
                cut_everywhere(
                    flash,
                    tear,
                    |mut store| store.save(&second),
                    |flash, is_saved| {
                        let survivor = if is_saved { Some(save + 1) } else { survivor };
                        assert_eq!(newest(flash).as_ref(), survivor.map(|save| &states[save]));
                        boot(flash).save(&third).unwrap();
                        assert_eq!(newest(flash).as_ref(), Some(&states[save + 2]));
                    },
                );
                boot(flash).save(&second).unwrap();
                assert_eq!(start_up(flash).as_ref(), Some(&states[save + 1]));
            },
        );
        boot(&mut flash).save(&first).unwrap();
    }
    assert!(flash.wear.iter().all(|&erases| erases >= 3));
}

/// Files that may not wrap, of odd lengths that change, in a range that only just holds two.
fn changing_files<const R: usize, const W: usize>() {
    let (mut flash, mut previous) = (Flash::<R, W, 256>::holding(vec![0x5a; 8 * 256]), None);
    for (save, len) in
        [1, 333, 3, 861, 859, 5, 7, 9, 555, 861, 301, 11, 857].into_iter().enumerate()
    {
        let (bytes, later) = (file(len, save), file(862 - len, 99));
        cut_everywhere(
            &flash,
            &TEARS,
            |mut store| store.save_bytes(&bytes),
            |flash, is_saved| {
                assert_eq!(
                    newest(flash).as_ref(),
                    if is_saved { Some(&bytes) } else { previous.as_ref() }
                );
                boot(flash).save_bytes(&later).unwrap();
                assert_eq!(newest(flash).as_ref(), Some(&later));
            },
        );
        boot(&mut flash).save_bytes(&bytes).unwrap();
        previous = Some(bytes);
    }
}

#[test]
fn words_of_1_byte() {
    checkpoints::<1, 1>();
    changing_files::<1, 1>();
}

#[test]
fn words_of_4_bytes() {
    checkpoints::<4, 4>();
    changing_files::<4, 4>();
}

#[test]
fn words_of_8_bytes() {
    checkpoints::<1, 8>();
    changing_files::<16, 8>();
}

#[test]
fn words_of_32_bytes() {
    checkpoints::<32, 32>();
    changing_files::<1, 32>();
}
