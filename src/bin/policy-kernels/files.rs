//! Reads policy files, and replaces files whole.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use policy_kernels::Real;
use policy_kernels::formats::safetensors::Foreign;
use policy_kernels::formats::{Cause, Error, PolicyFile, onnx};

use super::Outcome;

/// Far more than a policy file or a state dict needs.
const MAX_BYTES: u64 = 1 << 30;

pub fn in_file(path: &Path, error: impl Display) -> String {
    format!("{}: {error}", path.display())
}

pub fn is_onnx(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"))
}

pub fn are_same(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// A file's bytes, aligned so that a policy can run in place.
pub struct Contents {
    path: PathBuf,
    words: Vec<u64>,
    len: usize,
}

pub enum AnyPolicy<'a> {
    F32(PolicyFile<'a, f32>),
    F64(PolicyFile<'a, f64>),
}

/// A file's bytes, unless there are too many.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_BYTES
        || file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES
    {
        return Err(io::Error::other(format!("the limit is {MAX_BYTES} bytes")));
    }
    Ok(bytes)
}

impl Contents {
    pub fn read(path: &Path) -> Outcome<Self> {
        Ok(Self::new(path, &read(path).map_err(|error| in_file(path, error))?))
    }

    /// `path` is what errors will name.
    pub fn new(path: &Path, bytes: &[u8]) -> Self {
        let mut words = vec![0; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { path: path.into(), words, len: bytes.len() }
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    /// The policy, which has passed its self-test.
    pub fn policy(&self) -> Outcome<AnyPolicy<'_>> {
        let opened = match open(self.bytes()) {
            Err(Error { cause: Cause::Precision(_), .. }) => open(self.bytes()).map(AnyPolicy::F64),
            narrow => narrow.map(AnyPolicy::F32),
        };
        Ok(opened.map_err(|error| in_file(&self.path, self.explain(error)))?)
    }

    fn explain(&self, error: Error) -> String {
        match error.cause {
            Cause::Foreign(Foreign::Unknown) => {
                "this is not a policy file; `policy-kernels convert` makes one from ONNX".into()
            }
            // The converter tells archives apart, and knows the way on from each.
            Cause::Foreign(Foreign::Zip | Foreign::Pytorch | Foreign::Pickle) => {
                onnx::convert(self.bytes(), None).err().unwrap_or(error).to_string()
            }
            _ => error.to_string(),
        }
    }
}

fn open<T: Real>(bytes: &[u8]) -> Result<PolicyFile<'_, T>, Error> {
    let file = PolicyFile::open(bytes)?;
    file.self_test(&mut vec![T::zero(); file.self_test_len()])?;
    Ok(file)
}

/// Writes beside the file and then renames, so that a failure leaves it as it was.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device or a pipe must be written to, not replaced.
    if path.exists() && !path.is_file() {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let draft = path.with_extension(format!("{}.partial", std::process::id()));
    let mut file = File::create_new(&draft)?;
    let written = file.write_all(bytes).and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| fs::rename(&draft, &path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}
