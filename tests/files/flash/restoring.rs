//! Restoring from flash, beside `Model::restore`.

use embedded_storage::nor_flash::NorFlashErrorKind;
use policy_kernels::formats::flash::Error;
use policy_kernels::learn::{Bounds, Shape, Td3};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;

use super::mock::{Fault, Flash};
use super::{SHAPE, boot, newest, state, trained};
use crate::support::agents::{KINDS, agent};
use crate::support::{forged, rng};
use crate::{bytes_of, read};

type Serial = Flash<4, 4, 4_096>;

/// A flash whose one file is `bytes`, whatever they are.
fn holding(bytes: &[u8]) -> Serial {
    let crc = forged(&[bytes, &[0; 4]].concat(), 0, &[]).split_off(bytes.len());
    let label = [b"PKF1", &[0; 4], &(bytes.len() as u32).to_le_bytes(), &crc[..], &[0; 4]].concat();
    let mut image = [&forged(&label, 0, &[])[..], &[0xff; 44], bytes].concat();
    image.resize(2 * image.len().next_multiple_of(4_096), 0xff);
    Flash::holding(image)
}

#[test]
fn every_learner_comes_back_with_no_heap_and_in_either_precision() {
    let deep = Shape::new(40, 2, Hidden::new(&[5; 30], Activation::Tanh), 4);
    for (kind, shape) in KINDS.into_iter().flat_map(|kind| [(kind, SHAPE), (kind, deep)]) {
        let (mut flash, mut learner) = (Serial::blank(80), trained(kind, shape, 0));
        let (mut single, mut double) =
            (trained(kind, shape, 1), agent::<f64>(kind, shape, None, 2));
        assert_eq!(boot(&mut flash).restore(single.model()), Ok(false));
        boot(&mut flash).save(&learner.model().checkpoint()).unwrap();
        assert!(newest(&mut flash) == Some(state(&mut learner)));
        assert_eq!(boot(&mut flash).restore(double.model()), Ok(true));
        boot(&mut flash).save(&double.model().checkpoint()).unwrap();
        let heap = allocation_counter::measure(|| {
            assert_eq!(boot(&mut flash).restore(single.model()), Ok(true))
        });
        assert!(heap.count_total == 0 && state(&mut single) == state(&mut learner), "{kind}");
    }
}

#[test]
fn bounds_are_compared_to_their_end() {
    let (shape, low, high) = (Shape::new(2, 100, SHAPE.actor, 4), [-1.0_f32; 100], [1.0; 100]);
    let mut other = high;
    other[99] = 2.0;
    let [mut saved, mut other] = [&high, &other].map(|high| {
        let (memory, bounds) = (vec![0.0; Td3::<f32>::memory_len(&shape)], Bounds::new(&low, high));
        Td3::new(memory.leak(), shape, bounds.unwrap(), Default::default(), &mut rng(0)).unwrap()
    });
    let mut flash = holding(&bytes_of(&saved.model().checkpoint()));
    assert_eq!(boot(&mut flash).restore(saved.model_mut()), Ok(true));
    let error = boot(&mut flash).restore(other.model_mut()).unwrap_err();
    assert!(error.to_string().contains("another action space"), "{error}");
}

#[test]
fn both_formats_restore() {
    let shape = Shape::new(3, 2, Hidden::new(&[6, 5], Activation::Relu), 9);
    for name in ["checkpoint_v1.safetensors", "checkpoint_v2.safetensors"] {
        let mut learner = trained("dqn", shape, 0);
        assert_eq!(boot(&mut holding(read(name))).restore(learner.model()), Ok(true));
        assert!(state(&mut learner) == read("checkpoint_v2.safetensors"));
    }
}

#[test]
fn a_slot_with_a_number_of_the_users_own_behind_it_restores_from_memory() {
    let (mut saved, mut learner) = (trained("sac", SHAPE, 0), trained("sac", SHAPE, 1));
    let slot = [&state(&mut saved)[..], &7_u32.to_le_bytes(), &[0xff; 99]].concat();
    learner.model().restore(&slot).unwrap();
    assert!(state(&mut learner) == state(&mut saved));
}

#[test]
fn a_file_is_refused_exactly_when_it_is_from_memory() {
    let (bytes, mut refusals) = (state(&mut trained("td3", SHAPE, 0)), 0);
    let [mut from_flash, mut from_memory] = [(); 2].map(|()| trained("td3", SHAPE, 1));
    let data = 8 + usize::from(u16::from_le_bytes([bytes[0], bytes[1]]));
    let original = state(&mut from_flash);
    let forgeries = (0..bytes.len() - 4)
        .map(|at| (at, forged(&bytes, at, &[if at < data { bytes[at] ^ 1 } else { 0xff }])));
    let unsealed = [&bytes[..bytes.len() - 1], &[!bytes[bytes.len() - 1]]].concat();
    for (at, bytes) in
        forgeries.chain([(data, unsealed), (data, read("policy_v1.safetensors").into())])
    {
        let found = boot(&mut holding(&bytes)).restore(from_flash.model());
        match from_memory.model().restore(&bytes) {
            Ok(()) => {
                assert!(found == Ok(true) && state(&mut from_flash) == state(&mut from_memory));
                from_flash.model().restore(&original).unwrap();
            }
            Err(error) => {
                // A damaged header may be wrong in two ways, and either may be named.
                assert!(
                    matches!(&found, Err(Error::File(same)) if at < data || same.to_string() == error.to_string()),
                    "{at}: {found:?}"
                );
                assert!(state(&mut from_flash) == original);
                refusals += 1;
            }
        }
    }
    assert!(refusals > data);
}

#[test]
fn a_bad_read_restores_rightly_or_changes_nothing_or_says_that_it_did() {
    let (mut flash, mut saved) = (Serial::blank(2), trained("dqn", SHAPE, 0));
    boot(&mut flash).save(&trained("dqn", SHAPE, 2).model().checkpoint()).unwrap();
    boot(&mut flash).save(&saved.model().checkpoint()).unwrap();
    let mut learner = trained("dqn", SHAPE, 1);
    let (before, after, first) = (state(&mut learner), state(&mut saved), flash.reads);
    boot(&mut flash).restore(learner.model()).unwrap();
    for fault in [Fault::Error, Fault::Outage, Fault::FlippedBit] {
        let mut partly = 0;
        for read in first..flash.reads {
            let mut flash = flash.clone();
            (flash.reads, flash.fault) = (first, Some((read, fault)));
            learner.model().restore(&before).unwrap();
            match (boot(&mut flash).restore(learner.model()), fault) {
                (Ok(true), Fault::Error | Fault::FlippedBit) => {
                    assert!(state(&mut learner) == after)
                }
                (Err(Error::Flash(_)), Fault::Error | Fault::Outage)
                | (Err(Error::File(_)), Fault::FlippedBit) => {
                    assert!(state(&mut learner) == before);
                }
                (
                    Err(Error::PartlyRestored(Some(NorFlashErrorKind::Other))),
                    Fault::Error | Fault::Outage,
                )
                | (Err(Error::PartlyRestored(None)), Fault::FlippedBit) => partly += 1,
                outcome => panic!("{outcome:?} at read {read}"),
            }
            flash.fault = None;
            assert_eq!(boot(&mut flash).restore(learner.model()), Ok(true));
            assert!(state(&mut learner) == after);
        }
        assert!(partly > 0);
    }
}
