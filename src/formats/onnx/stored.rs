//! Reads the tensors that a model stores, in itself or in a file beside it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path};
use std::prelude::rust_2024::*;
use std::vec;

use half::{bf16, f16};

use super::limits::MAX_FILE_BYTES;
use super::proto;
use super::refusal::{Outcome, ensure, quoted, refusal};
use super::tensor::{Kind, Tensor, count, sizes};
use super::terms::{Scalar, Terms};
use crate::formats::safetensors::Foreign;

/// `folder` is the model's, if it came from a file.
pub fn load(terms: &mut Terms, stored: &proto::Tensor, folder: Option<&Path>) -> Outcome<Tensor> {
    let (kind, shape) = (Kind::new(stored.data_type.into())?, sizes(&stored.dims)?);
    let len = count(&shape)?;
    terms.budget.store(len)?;
    let values = match (&stored.raw_data, kind) {
        _ if stored.data_location == proto::Tensor::EXTERNAL => {
            from_bytes(kind, &read_external(stored, folder, len * width(kind))?)
        }
        (Some(bytes), _) => {
            ensure!(
                bytes.len() == len * width(kind),
                "it has {} bytes for shape {shape:?}",
                bytes.len()
            );
            from_bytes(kind, bytes)
        }
        (None, Kind::F32) => known(&stored.float_data, f64::from),
        (None, Kind::F64) => known(&stored.double_data, |x| x),
        (None, Kind::I64) => known(&stored.int64_data, |x| x as f64),
        (None, Kind::F16) => known(&stored.int32_data, |x| f16::from_bits(x as u16).into()),
        (None, Kind::Bf16) => known(&stored.int32_data, |x| bf16::from_bits(x as u16).into()),
        (None, _) => known(&stored.int32_data, f64::from),
    };
    ensure!(values.len() == len, "it has {} numbers for shape {shape:?}", values.len());
    Ok(Tensor { kind, shape, values: values.into() })
}

fn known<T: Copy>(values: &[T], read: impl Fn(T) -> f64) -> Vec<Scalar> {
    values.iter().map(|&value| Scalar::Known(read(value))).collect()
}

fn width(kind: Kind) -> usize {
    match kind {
        Kind::U8 | Kind::I8 | Kind::Bool => 1,
        Kind::F16 | Kind::Bf16 => 2,
        Kind::F32 | Kind::I32 => 4,
        Kind::F64 | Kind::I64 => 8,
    }
}

fn from_bytes(kind: Kind, bytes: &[u8]) -> Vec<Scalar> {
    match kind {
        Kind::U8 | Kind::Bool => known(bytes, f64::from),
        Kind::I8 => known(bytes, |x| x.cast_signed().into()),
        Kind::F16 => known(bytes.as_chunks().0, |x| f16::from_le_bytes(x).into()),
        Kind::Bf16 => known(bytes.as_chunks().0, |x| bf16::from_le_bytes(x).into()),
        Kind::F32 => known(bytes.as_chunks().0, |x| f32::from_le_bytes(x).into()),
        Kind::I32 => known(bytes.as_chunks().0, |x| i32::from_le_bytes(x).into()),
        Kind::F64 => known(bytes.as_chunks().0, f64::from_le_bytes),
        Kind::I64 => known(bytes.as_chunks().0, |x| i64::from_le_bytes(x) as f64),
    }
}

fn read_external(stored: &proto::Tensor, folder: Option<&Path>, len: usize) -> Outcome<Vec<u8>> {
    let entry = |key| stored.external_data.iter().find(|entry| entry.key == key);
    let number = |key, default: usize| match entry(key) {
        Some(entry) => entry.value.parse().map_err(|_| refusal!("its {key} is not a number")),
        None => Ok(default),
    };
    let location = &entry("location").ok_or_else(|| refusal!("it names no file"))?.value;
    let (name, start) = (quoted(location), number("offset", 0)?);
    ensure!(number("length", len)? == len, "its length in {name} does not fit its shape");
    let folder = folder
        .ok_or_else(|| refusal!("it is stored in {name}, so convert the model by its path"))?;
    let unreadable = |error: io::Error| {
        refusal!("it is stored in {name}, which must stay beside the model: {error}")
    };

    let outside = || refusal!("it is stored in {name}, which is outside the model's folder");
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !Path::new(location).components().all(descends) {
        return Err(outside());
    }
    // A link could lead out of the folder too.
    let path = folder.join(location).canonicalize().map_err(unreadable)?;
    if !path.starts_with(folder.canonicalize().map_err(unreadable)?) {
        return Err(outside());
    }
    ensure!(path.is_file(), "it is stored in {name}, which is not a file");

    let (mut file, mut opening) = (File::open(&path).map_err(unreadable)?, Vec::new());
    (&file).take(64).read_to_end(&mut opening).map_err(unreadable)?;
    let foreign = Foreign::identify(&opening);
    ensure!(foreign != Foreign::GitLfsPointer, "it is stored in {name}, but {foreign}");
    let size = file.metadata().map_err(unreadable)?.len();
    ensure!(size <= MAX_FILE_BYTES as u64, "{name} passes the limit of {MAX_FILE_BYTES} bytes");
    let end = start.saturating_add(len);
    ensure!(end as u64 <= size, "{name} is truncated: it has {size} bytes of at least {end}");
    let mut bytes = vec![0; len];
    file.seek(SeekFrom::Start(start as u64)).map_err(unreadable)?;
    file.read_exact(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}
