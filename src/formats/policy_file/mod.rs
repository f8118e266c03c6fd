//! One file that holds a whole policy, and runs in place.

mod adapted;
#[cfg(feature = "integer")]
mod integer;
mod table;
mod write;

#[cfg(feature = "integer")]
pub use integer::IntegerFile;
use table::{
    ADAPTED_VERSION, DISCRETE, FIXED_WORDS, INTEGER_VERSION, MAGIC, PLAIN, SQUASHED, Table, VERSION,
};

use super::safetensors::{self, Dtype};
use super::{Cause, Error, MAX_LAYERS};
use crate::memory::{self, DebugUnwrap, Rows, rolled};
use crate::nn::Network;
use crate::normalizer::Scaling;
use crate::policy::{Bounds, Continuous, Discrete, Head, Policy};
use crate::{Real, target};

/// The bytes of a policy file, aligned so that it can [open](crate::formats::PolicyFile::open) in place.
/// The path is found as `include_bytes!` finds it.
#[macro_export]
macro_rules! include_policy {
    ($path:expr) => {{
        #[repr(C, align(64))]
        struct Aligned<Bytes: ?Sized>(Bytes);
        const ALIGNED: &Aligned<[u8]> = &Aligned(*include_bytes!($path));
        &ALIGNED.0
    }};
}

/// A policy file: the scaling, layers and head, a few recorded steps, and a checksum.
///
/// ```
/// use policy_kernels::formats::PolicyFile;
///
/// static BYTES: &[u8] = policy_kernels::include_policy!(concat!(
///     env!("CARGO_MANIFEST_DIR"),
///     "/examples/models/pendulum_policy.safetensors"
/// ));
///
/// let (file, mut scratch) = (PolicyFile::<f32>::open(BYTES)?, [0.0; 128]);
/// file.self_test(&mut scratch)?;
/// let mut torque = [0.0];
/// file.policy().act(&mut torque, &[0.8, 0.6, 0.0], &mut scratch)?;
/// assert!(torque[0].abs() <= 2.0);
/// # Ok::<(), policy_kernels::formats::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PolicyFile<'a, T> {
    policy: Policy<'a, T>,
    observations: &'a [T],
    actions: &'a [T],
    /// The same two for a residual.
    #[cfg(feature = "residual")]
    residual_examples: [&'a [T]; 2],
    byte_len: usize,
    #[cfg(feature = "integer")]
    integer: Option<IntegerFile<'a>>,
}

impl<'a, T: Real> PolicyFile<'a, T> {
    /// Checks a file, and borrows its numbers where they lie. `bytes` must be aligned as `T` is, and may
    /// go on past the file's end, as a flash partition does. A quantised file opens as either type.
    pub fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::read(bytes).map_err(Error::from)
    }

    fn read(bytes: &'a [u8]) -> Result<Self, Cause> {
        let (table, data, byte_len) = find_table(bytes)?;
        if table.version == ADAPTED_VERSION {
            return Self::read_adapted(data, byte_len);
        }
        Self::read_section(&table, data, byte_len)
    }

    /// `data` is a table of version 1 or 2, and its tensors.
    fn read_section(table: &Table, data: &'a [u8], byte_len: usize) -> Result<Self, Cause> {
        if table.version == VERSION && table.number_bytes as usize != size_of::<T>() {
            return Err(Cause::Precision(if T::IS_F32 { Dtype::F64 } else { Dtype::F32 }));
        }
        if table.layers as usize > MAX_LAYERS {
            return Err(Cause::Unsupported("more than 32 layers"));
        }
        let (records, numbers) =
            data.split_at_checked(table.byte_len()).ok_or(Cause::BadOffsets)?;
        let records = records.as_chunks().0.get(FIXED_WORDS..).debug_unwrap().as_chunks().0;
        let records = records.get(..table.layers as usize).debug_unwrap();
        let network = Network::from_records(table.observations as usize, records);
        let network = network.filter(|_| table.is_known()).ok_or(Cause::Version)?;
        if table.version == INTEGER_VERSION {
            return Self::read_integers(table, data, byte_len, network);
        }
        let lens = table.lens(network.parameter_len());
        if table.data_len(&lens) != data.len() + 4 {
            return Err(Cause::BadOffsets);
        }

        let (mut numbers, mut tensors) =
            (T::view(numbers).ok_or(Cause::Misaligned)?, [&[][..]; 12]);
        for (tensor, &len) in rolled(tensors.iter_mut().zip(&lens)) {
            *tensor = numbers.split_off(..len).debug_unwrap();
        }
        let [
            weights,
            mean,
            deviation,
            least,
            most,
            limit,
            low,
            high,
            scale,
            offset,
            observations,
            actions,
        ] = tensors;
        let head = match table.head {
            PLAIN => Head::Plain,
            DISCRETE => Head::Discrete,
            kind => {
                let bounds = Bounds::new(low, high)?;
                if kind == SQUASHED {
                    Continuous::Squashed(bounds)
                } else {
                    Continuous::Clipped(bounds)
                }
                .into()
            }
        };
        let scaling = (!mean.is_empty()).then(|| Scaling::fixed(mean, deviation, least, most));
        let mut policy = Policy::new(network, weights, head, scaling.transpose()?)?;
        if let &[limit] = limit {
            policy = policy.with_mean_limit(limit)?;
        }
        if !scale.is_empty() {
            policy = policy.with_rescale(scale, offset)?;
        }
        if policy.action_len() != table.actions as usize || table.examples == 0 {
            return Err(Cause::BadOffsets);
        }
        Ok(Self::of_reals(policy, [observations, actions], byte_len))
    }

    fn of_reals(
        policy: Policy<'a, T>,
        [observations, actions]: [&'a [T]; 2],
        byte_len: usize,
    ) -> Self {
        Self {
            policy,
            observations,
            actions,
            #[cfg(feature = "residual")]
            residual_examples: [&[]; 2],
            byte_len,
            #[cfg(feature = "integer")]
            integer: None,
        }
    }

    #[cfg(feature = "integer")]
    fn read_integers(
        table: &Table,
        data: &'a [u8],
        byte_len: usize,
        network: Network<'a>,
    ) -> Result<Self, Cause> {
        let file = IntegerFile::read(table, data, byte_len)?;
        let policy = Policy::of_integers(network, *file.policy());
        Ok(Self { integer: Some(file), ..Self::of_reals(policy, [&[]; 2], byte_len) })
    }

    #[cfg(not(feature = "integer"))]
    fn read_integers(_: &Table, _: &[u8], _: usize, _: Network<'_>) -> Result<Self, Cause> {
        Err(Cause::Unsupported("this build lacks the `integer` feature"))
    }

    #[cfg(not(feature = "residual"))]
    fn read_adapted(_: &[u8], _: usize) -> Result<Self, Cause> {
        Err(Cause::Unsupported("this build lacks the `residual` feature"))
    }

    /// The policy, which borrows the file's bytes.
    #[must_use]
    pub fn policy(&self) -> &Policy<'a, T> {
        &self.policy
    }

    /// The file's length, without what follows it.
    #[must_use]
    pub fn byte_len(&self) -> usize {
        self.byte_len
    }

    /// The memory that [`self_test`](Self::self_test) needs: an action, a state, and scratch.
    #[must_use]
    pub fn self_test_len(&self) -> usize {
        let policy = &self.policy;
        memory::sum(&[policy.action_len(), policy.state_len(), policy.scratch_len()])
    }

    /// Runs the recorded observations, and compares each action with the recorded one. A chip or a build
    /// that computes wrongly then shows at start-up, and not in the machine's motion.
    pub fn self_test(&self, memory: &mut [T]) -> Result<(), Error> {
        #[cfg(feature = "residual")]
        self.residual_file().map_or(Ok(()), |residual| residual.compare(memory))?;
        self.compare(memory).map_err(Error::from)
    }

    fn compare(&self, memory: &mut [T]) -> Result<(), Cause> {
        #[cfg(feature = "integer")]
        if let Some(file) = &self.integer {
            return file.compare(crate::simd::words_mut(memory));
        }
        let policy = &self.policy;
        let lens = [policy.action_len(), policy.state_len(), policy.scratch_len()];
        let [action, state, scratch] = memory::split("memory", memory, lens)?;
        state.fill(T::ZERO);
        // Far more than rounding differs between backends, and far less than any real fault gives.
        let is_close = |a: T, b: T| (a - b).abs() <= T::of(1e-3) * (T::ONE + b.abs());
        let steps =
            self.observations.rows(policy.observation_len()).zip(self.actions.rows(action.len()));
        for (step, (observation, recorded)) in steps.enumerate() {
            let outputs = policy.run(observation, state, scratch)?;
            let agrees = if let (Head::Discrete, [index]) = (policy.head(), recorded) {
                // Rounding may break a tie the other way.
                let pair = outputs.get(index.to_count()).zip(outputs.get(Discrete::best(outputs)));
                pair.is_some_and(|(&chosen, &best)| is_close(chosen, best))
            } else {
                policy.decide(action, outputs);
                rolled(action.iter().zip(recorded))
                    .all(|(&found, &recorded)| is_close(found, recorded))
            };
            if !agrees {
                return Err(Cause::SelfTest { step });
            }
        }
        Ok(())
    }
}

/// The table, the data from its start up to the checksum, which has been verified, and the file's length.
fn find_table(bytes: &[u8]) -> Result<(Table, &[u8], usize), Cause> {
    // This names a file of another kind, which a chip has no one to tell.
    if !target::FLASH_IS_DEAR {
        safetensors::split_header(bytes)?;
    }
    let header_len = bytes.first_chunk().map(|&prefix| u64::from_le_bytes(prefix));
    let header_len = header_len.filter(|&len| len <= safetensors::MAX_HEADER_BYTES as u64);
    let start = 8 + header_len.ok_or(Cause::NotAPolicy)? as usize;
    let data = bytes.get(start..).unwrap_or(&[]);
    let truncated = |len: u64| Cause::Truncated { needed: start as u64 + len, found: bytes.len() };
    let words =
        data.as_chunks().0.first_chunk::<FIXED_WORDS>().ok_or(truncated(4 * FIXED_WORDS as u64))?;
    let words @ [magic, data_len, version, ..] = words.map(u32::from_le_bytes);
    if magic != MAGIC {
        return Err(Cause::NotAPolicy);
    }
    let file =
        bytes.get(..start.saturating_add(data_len as usize)).ok_or(truncated(data_len.into()))?;
    let body = safetensors::unseal(file)?;
    if !(VERSION..=ADAPTED_VERSION).contains(&version) {
        return Err(Cause::Version);
    }
    Ok((Table::from_words(words), body.get(start..).ok_or(Cause::BadOffsets)?, file.len()))
}
