//! Where files lie, how they are labelled, and which flashes and ranges will do.

use policy_kernels::formats::PolicyFile;
use policy_kernels::formats::flash::{Error, Store};
use rand::RngExt;

use super::mock::Flash;
use super::{SHAPE, boot, file, newest, state, trained};
use crate::support::{forged, rng};
use crate::{bytes_of, read};

type Small = Flash<4, 4, 512>;

#[test]
fn checkpoints_wear_every_sector_of_the_range_alike_and_no_other() {
    let mut learner = trained("dqn", SHAPE, 0);
    for sectors in 10..20 {
        let mut flash = Small::holding(vec![0x33; (sectors + 3) * 512]);
        for _ in 0..50 {
            let mut store = Store::new(&mut flash, 1_024..(sectors as u32 + 2) * 512).unwrap();
            store.save(&learner.model().checkpoint()).unwrap();
            store.save_bytes(&state(&mut learner)).unwrap();
        }
        let [0, 0, ref wear @ .., 0] = flash.wear[..] else { panic!("{:?}", flash.wear) };
        assert!(wear.iter().max().unwrap() - wear.iter().min().unwrap() <= 1, "{wear:?}");
        assert!(
            flash.bytes[..1_024]
                .iter()
                .chain(flash.bytes.last_chunk::<512>().unwrap())
                .all(|&byte| byte == 0x33)
        );
    }
}

#[test]
fn files_in_one_piece_wear_every_sector() {
    for (span, sectors) in (1..6).flat_map(|span| (2 * span..24).map(move |all| (span, all))) {
        let (mut flash, bytes) = (Small::blank(sectors), file(span * 512 - 200, 0));
        let mut store = boot(&mut flash);
        (0..200).for_each(|_| store.save_bytes(&bytes).unwrap());
        let (least, most) = (flash.wear.iter().min().unwrap(), flash.wear.iter().max().unwrap());
        let mean = (200 * span) as f64 / sectors as f64;
        assert!(
            *least as f64 > mean / 4.0 && (*most as f64) < 2.0 * mean,
            "{span} of {:?}",
            flash.wear
        );
    }
}

#[test]
fn any_length_up_to_half_the_range_follows_any_other() {
    let rng = &mut rng(0);
    for sectors in 2..14 {
        let mut flash = Small::holding((0..sectors * 512).map(|_| rng.random()).collect());
        assert_eq!(newest(&mut flash), None);
        for save in 0..150 {
            let bytes = file(rng.random_range(0..sectors / 2 * 512 - 140), save);
            let (previous, mut store) = (newest(&mut flash), boot(&mut flash));
            let before = store.newest().unwrap();
            store.save_bytes(&bytes).unwrap();
            let stored = store.newest().unwrap().unwrap();
            assert_eq!((stored.sequence, stored.byte_len), (save as u32, bytes.len()));
            assert!(flash.bytes[stored.offset.unwrap() as usize..].starts_with(&bytes));
            if let Some((before, previous)) = before.zip(previous) {
                assert!(flash.bytes[before.offset.unwrap() as usize..].starts_with(&previous));
            }
        }
    }
}

#[test]
fn mixed_kinds_never_harm_the_newest_file() {
    let (checkpoint, rng) = (state(&mut trained("dqn", SHAPE, 0)), &mut rng(0));
    let (mut flash, mut refusals) = (Small::blank(10), 0);
    for save in 0..500 {
        let bytes =
            if rng.random() { checkpoint.clone() } else { file(rng.random_range(0..2_400), save) };
        let previous = newest(&mut flash);
        if let Err(error) = boot(&mut flash).save_bytes(&bytes) {
            assert_eq!((error, newest(&mut flash)), (Error::NoRoom, previous));
            refusals += 1;
            continue;
        }
        assert_eq!(newest(&mut flash), Some(bytes));
        // With the new file damaged, the one before it must still be whole.
        let mut damaged = flash.clone();
        damaged.bytes[label_of(&flash, None) + 70] ^= 1;
        assert_eq!(newest(&mut damaged), previous);
    }
    assert!(refusals > 0);
}

/// Where the label with this sequence number lies, or that with the highest.
fn label_of(flash: &Small, sequence: Option<u32>) -> usize {
    let number = |at: usize| u32::from_le_bytes(*flash.bytes[at + 4..].first_chunk().unwrap());
    let labels =
        (0..flash.bytes.len()).step_by(512).filter(|&at| flash.bytes[at..].starts_with(b"PKF1"));
    labels
        .filter(|&at| sequence.is_none_or(|wanted| number(at) == wanted))
        .max_by_key(|&at| number(at))
        .unwrap()
}

#[test]
fn the_sequence_number_wraps() {
    for first in [u32::MAX - 3, i32::MAX as u32 - 3] {
        let mut flash = Small::blank(5);
        boot(&mut flash).save_bytes(&file(9, 0)).unwrap();
        let label = forged(&flash.bytes[..20], 4, &first.to_le_bytes());
        flash.bytes[..20].copy_from_slice(&label);
        for save in 1..12 {
            boot(&mut flash).save_bytes(&file(9, save)).unwrap();
            assert_eq!(newest(&mut flash), Some(file(9, save)));
            let stored = boot(&mut flash).newest().unwrap().unwrap();
            assert_eq!(stored.sequence, first.wrapping_add(save as u32));
        }
    }
}

#[test]
fn a_flipped_bit_gives_the_file_before_and_never_makes_an_old_file_new() {
    let (mut flash, files) = (Small::blank(4), [0, 1, 2, 3].map(|seed| file(33, seed)));
    files[..3].iter().for_each(|bytes| boot(&mut flash).save_bytes(bytes).unwrap());
    for (save, survivor) in [(0, 2), (2, 1)] {
        let label = label_of(&flash, Some(save));
        let bytes = (label..label + 20).chain(label + 64..label + 64 + files[0].len());
        for (byte, bit) in bytes.flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
            let mut flash = flash.clone();
            flash.bytes[byte] ^= 1 << bit;
            assert_eq!(newest(&mut flash).as_ref(), Some(&files[survivor]));
            boot(&mut flash).save_bytes(&files[3]).unwrap();
            assert_eq!(newest(&mut flash).as_ref(), Some(&files[3]));
        }
    }
}

#[test]
fn a_policy_opens_in_place_or_from_a_buffer() {
    let mut flash = Small::blank(21);
    for name in ["policy_v1.safetensors", "policy_v2.safetensors"].repeat(4) {
        let original = aligned(read(name));
        let policy = *PolicyFile::<f32>::open(original).unwrap().policy();
        let mut memory = vec![0.0; policy.file_memory_len()];
        let document = policy.to_file(&mut memory).unwrap();
        boot(&mut flash).save(&document).unwrap();

        let offset = boot(&mut flash).newest().unwrap().unwrap().offset.unwrap() as usize;
        assert!(offset.is_multiple_of(64));
        let in_place = PolicyFile::<f32>::open(&aligned(&flash.bytes)[offset..]).unwrap();
        in_place.self_test(&mut vec![0.0; in_place.self_test_len()]).unwrap();
        assert_eq!(newest(&mut flash), Some(bytes_of(&document)));
        let short = boot(&mut flash).read(&mut [0; 100]).unwrap_err().to_string();
        assert!(short.contains(&in_place.byte_len().to_string()), "{short}");
    }
}

fn aligned(bytes: &[u8]) -> &'static [u8] {
    let words: &mut [u8] = bytemuck::cast_slice_mut(vec![0_u64; bytes.len().div_ceil(8)].leak());
    words[..bytes.len()].copy_from_slice(bytes);
    words
}

#[test]
fn the_recorded_flash_opens_and_is_written_as_it_was() {
    let files = ["checkpoint_v1.safetensors", "policy_v1.safetensors", "checkpoint_v2.safetensors"]
        .map(read);
    let mut flash = Small::blank(13);
    files.iter().for_each(|bytes| boot(&mut flash).save_bytes(bytes).unwrap());
    let mut recorded = Small::holding(read("flash_v1.bin").into());
    assert!(flash.bytes == recorded.bytes);
    assert_eq!(newest(&mut recorded).as_deref(), Some(files[2]));
    assert_eq!(boot(&mut recorded).newest().unwrap().unwrap().offset, None);

    // The label, as the manual lays it out. `forged` appends a CRC-32.
    let crc = forged(&[files[2], &[0; 4]].concat(), 0, &[]).split_off(files[2].len());
    let label =
        [*b"PKF1", 2_u32.to_le_bytes(), 2_836_u32.to_le_bytes(), crc.try_into().unwrap(), [0; 4]];
    let at = label_of(&recorded, None);
    assert_eq!(recorded.bytes[at..at + 20], forged(label.as_flattened(), 0, &[]));
}

#[test]
fn unusual_flashes_will_do() {
    fn laps<const R: usize, const W: usize, const E: usize>() {
        let mut flash = Flash::<R, W, E>::blank(9_216 / E);
        let mut restored = trained("dqn", SHAPE, 9);
        for seed in 0..9 {
            let mut learner = trained("dqn", SHAPE, seed);
            boot(&mut flash).save(&learner.model().checkpoint()).unwrap();
            assert_eq!(boot(&mut flash).restore(restored.model()), Ok(true));
            assert!(state(&mut restored) == state(&mut learner));
        }
    }
    laps::<1, 1, 1>();
    laps::<1, 1, 9>();
    laps::<2, 2, 128>();
    laps::<1, 256, 256>();
    laps::<512, 512, 512>();
    laps::<64, 4, 1_024>();
}

#[test]
fn what_cannot_work_is_refused_and_changes_nothing() {
    let mut flash = Small::blank(5);
    for (start, end) in [(0, 512), (4, 1_028), (0, 1_100), (0, 3_072), (1_024, 0)] {
        assert_eq!(Store::new(&mut flash, start..end).unwrap_err(), Error::Range { sector: 512 });
    }
    assert_eq!(Store::new(Flash::<1, 3, 768>::blank(2), 0..1_536).unwrap_err(), Error::Geometry);
    assert_eq!(
        Store::new(Flash::<1, 1_024, 1_024>::blank(2), 0..2_048).unwrap_err(),
        Error::Geometry
    );

    boot(&mut flash).save_bytes(&file(9, 0)).unwrap();
    let (changes, mut store) = (flash.changes, boot(&mut flash));
    let error = store.save_bytes(&file(1_000, 0)).unwrap_err();
    assert_eq!(error.to_string(), "the range must hold two such files: it has 2560 bytes of 3072");
    let mut damaged = read("policy_v1.safetensors").to_vec();
    damaged[2_000] ^= 1;
    let mut learner = trained("dqn", SHAPE, 0);
    learner.model().normalizer_mut().config.epsilon = 0.0;
    for (outcome, expected) in [
        (store.save_bytes(&damaged), "corrupted"),
        (store.save_bytes(&file(9, 0)[..70]), "truncated"),
        (store.save_bytes(&[]), "truncated"),
        (store.save(&learner.model().checkpoint()), "epsilon"),
    ] {
        assert!(outcome.unwrap_err().to_string().contains(expected), "{expected}");
    }
    assert_eq!(flash.changes, changes);
}
