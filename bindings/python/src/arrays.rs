//! NumPy arrays as slices.

use std::ops::Deref;

use bytemuck::Zeroable;
use numpy::prelude::*;
use numpy::{Element, PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyMemoryError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::{Outcome, refusal};

/// Any Python object.
pub type Object<'py> = Bound<'py, PyAny>;

/// Evaluates `$body` with `$float` as `f32` if `$first` holds that or less, and otherwise as `f64`.
macro_rules! with_float {
    ($first:expr, |$float:ident| $body:expr) => {
        if $crate::arrays::is_single($first) {
            type $float = f32;
            $body
        } else {
            type $float = f64;
            $body
        }
    };
}
pub(crate) use with_float;

pub fn is_single(object: &Object<'_>) -> bool {
    let dtype = as_array(object).map(|array| array.dtype());
    dtype.is_ok_and(|dtype| dtype.kind() == b'f' && dtype.itemsize() <= 4)
}

/// An argument's values in row-major order. They are copied only if they do not already lie so.
pub struct Input<'py, T: Element> {
    name: &'static str,
    array: PyReadonlyArrayDyn<'py, T>,
}

impl<'py, T: Element> Input<'py, T> {
    pub fn new(name: &'static str, object: &Object<'py>) -> Outcome<Self> {
        let array = match as_dense(object) {
            Some(array) => array.clone(),
            None => convert(name, object)?,
        };
        Ok(Self { name, array: array.try_into_readonly().map_err(refusal)? })
    }

    /// An argument that must have this many axes.
    pub fn with_axes(name: &'static str, object: &Object<'py>, axes: usize) -> Outcome<Self> {
        let input = Self::new(name, object)?;
        if input.shape().len() != axes {
            let found = input.shape();
            return Err(refusal(format_args!("{name}: expected {axes}-D, found shape {found:?}")));
        }
        Ok(input)
    }

    /// A matrix whose rows must have this length.
    pub fn with_columns(name: &'static str, object: &Object<'py>, columns: usize) -> Outcome<Self> {
        let input = Self::with_axes(name, object, 2)?;
        match input.columns()? {
            found if found == columns => Ok(input),
            found => {
                Err(refusal(format_args!("{name}: expected rows of {columns}, found {found}")))
            }
        }
    }

    /// An argument that must have this shape.
    pub fn with_shape(name: &'static str, object: &Object<'py>, shape: &[usize]) -> Outcome<Self> {
        let input = Self::new(name, object)?;
        if input.shape() != shape {
            let found = input.shape();
            return Err(refusal(format_args!("{name}: expected shape {shape:?}, found {found:?}")));
        }
        Ok(input)
    }

    /// Another argument, which must have this one's shape.
    pub fn beside(&self, name: &'static str, object: &Object<'py>) -> Outcome<Self> {
        Self::with_shape(name, object, self.shape())
    }

    /// Flags of this argument's shape, of which any but 0 is set.
    pub fn flags(&self, name: &'static str, object: &Object<'py>) -> Outcome<Vec<bool>> {
        // A NumPy `bool` may be any byte, and Rust's may not.
        let numbers = Input::<f32>::with_shape(name, object, self.shape())?;
        Ok(numbers.iter().map(|&number| number != 0.0).collect())
    }

    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    /// The length of the last axis.
    pub fn columns(&self) -> Outcome<usize> {
        let missing = || refusal(format_args!("{}: expected an array, found a number", self.name));
        self.shape().last().copied().ok_or_else(missing)
    }

    /// A new array of this shape, which `fill` writes.
    pub fn map(
        &self,
        fill: impl FnOnce(&mut [T]) -> Result<(), policy_kernels::Error>,
    ) -> Outcome<Object<'py>> {
        filled(self.array.py(), self.shape(), |out| Ok(fill(out)?))
    }
}

impl<T: Element> Deref for Input<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.array.as_slice().expect("`new` leaves the array contiguous and aligned")
    }
}

/// A new array, which `fill` writes.
pub fn filled<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [T]) -> Outcome,
) -> Outcome<Object<'py>> {
    // Called this way, NumPy raises `MemoryError` for an array that is too large.
    let arguments = (PyTuple::new(py, shape)?, numpy::dtype::<T>(py));
    let array = py.import(intern!(py, "numpy"))?.call_method1(intern!(py, "zeros"), arguments)?;
    in_place("out", &array, fill)?;
    Ok(array)
}

/// Lets `change` write to an array of the caller's.
pub fn in_place<T: Element, R>(
    name: &str,
    object: &Object<'_>,
    change: impl FnOnce(&mut [T]) -> Outcome<R>,
) -> Outcome<R> {
    let array = as_dense::<T>(object).ok_or_else(|| {
        PyTypeError::new_err(format!(
            "{name}: it changes in place, so it must be a C-contiguous array of float32 or float64"
        ))
    })?;
    let mut array = array.try_readwrite().map_err(|_| {
        refusal(format_args!("{name}: it is read-only, or shares memory with another argument"))
    })?;
    change(array.as_slice_mut().map_err(refusal)?)
}

/// Zeros, or a `MemoryError` where `vec!` would end the process.
pub fn zeros<T: Zeroable>(len: usize) -> Outcome<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let lack = |()| PyMemoryError::new_err(format!("cannot allocate {bytes} bytes")).into();
    bytemuck::try_zeroed_vec(len).map_err(lack)
}

/// Zeros within a limit. The system may promise more than it has, and end the process later.
pub fn zeros_up_to<T: Zeroable>(name: &str, len: usize, most_gib: u64) -> Outcome<Vec<T>> {
    if len as u64 > (most_gib << 30) / size_of::<T>() as u64 {
        return Err(refusal(format_args!("{name} would take more than {most_gib} GiB")));
    }
    zeros(len)
}

fn as_dense<'a, 'py, T: Element>(object: &'a Object<'py>) -> Option<&'a Bound<'py, PyArrayDyn<T>>> {
    let array = object.cast::<PyArrayDyn<T>>().ok()?;
    (array.is_c_contiguous() && array.is_aligned() && array.data().is_aligned()).then_some(array)
}

fn as_array<'py>(object: &Object<'py>) -> PyResult<Bound<'py, PyUntypedArray>> {
    if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
        return Ok(array.clone());
    }
    let py = object.py();
    let numpy = py.import(intern!(py, "numpy"))?;
    Ok(numpy.call_method1(intern!(py, "asarray"), (object,))?.cast_into()?)
}

fn convert<'py, T: Element>(
    name: &str,
    object: &Object<'py>,
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    let (py, array) = (object.py(), as_array(object)?);
    // NumPy would read `None` as NaN, parse text, and drop an imaginary part.
    if !b"biuf".contains(&array.dtype().kind()) {
        let found = array.dtype();
        return Err(PyTypeError::new_err(format!("{name}: expected real numbers, found {found}")));
    }
    let arguments = (numpy::dtype::<T>(py), intern!(py, "C"));
    Ok(array.call_method1(intern!(py, "astype"), arguments)?.cast_into()?)
}
