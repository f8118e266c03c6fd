//! Dense layers in PyTorch's layout: weights are `[outputs, inputs]`, and a batch is a row a sample.
//!
//! With a vector backend, a call may use 16 KB of stack. On a Cortex-M with an FPU it may use
//! 1 KB, and in `f32` it skips the zeros among inputs and deltas. There, a zero times a NaN or an infinity
//! may count as 0.

use core::mem::discriminant;

use crate::error::{check_at_least, check_len, count_rows, require};
use crate::memory::{Rows, rolled};
use crate::simd::{self, ColumnSums, Finish, Form, Matrix, formula};
use crate::target::{IS_MICROCONTROLLER, inline_if_code_is_cheap};
use crate::{Domain, Error, Real, math};

/// The function applied to a layer's outputs. Each is the kernel of that name in [`math`].
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Activation {
    Identity,
    Relu,
    Tanh,
    Sigmoid,
    Elu,
    Silu,
    Gelu,
    GeluTanh,
    /// With this slope below 0, from 0 to 1. PyTorch's default is 0.01.
    LeakyRelu(f32),
}

/// Slopes are compared by their bits, so that even a NaN equals itself.
impl PartialEq for Activation {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::LeakyRelu(a), Self::LeakyRelu(b)) => a.to_bits() == b.to_bits(),
            _ => discriminant(self) == discriminant(other),
        }
    }
}

impl Eq for Activation {}

impl Activation {
    /// Its name in lower case, as files have it.
    #[must_use]
    pub const fn name(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::Relu => "relu",
            Self::Tanh => "tanh",
            Self::Sigmoid => "sigmoid",
            Self::Elu => "elu",
            Self::Silu => "silu",
            Self::Gelu => "gelu",
            Self::GeluTanh => "gelu_tanh",
            Self::LeakyRelu(_) => "leaky_relu",
        }
    }

    /// Whether [`backward`](Self::backward) needs the function's input. These functions take some
    /// values twice, so their output does not tell their derivative.
    #[must_use]
    #[inline]
    pub const fn keeps_input(self) -> bool {
        matches!(self, Self::Silu | Self::Gelu | Self::GeluTanh)
    }

    /// Refuses one that this build leaves out, and a slope that is not from 0 to 1.
    #[inline]
    pub(crate) fn check(self) -> Result<(), Error> {
        if let Self::LeakyRelu(slope) = self {
            Domain::Unit.check("slope", slope)?;
        }
        require(self.is_linked(), "activation", "this build lacks the `activations` feature")
    }

    /// Whether layers can use it in this build. Every one that they can is linked, and takes flash.
    #[inline]
    pub(crate) const fn is_linked(self) -> bool {
        cfg!(feature = "activations")
            || matches!(self, Self::Identity | Self::Relu | Self::Tanh | Self::Sigmoid)
    }

    /// [`apply`](Self::apply), for one that has been checked.
    #[inline(never)]
    pub(crate) fn apply_linked<T: Real>(self, x: &mut [T]) {
        debug_assert!(self.is_linked());
        if self.is_linked() {
            self.apply(x);
        }
    }

    /// [`backward`](Self::backward), for one that has been checked.
    #[inline(never)]
    pub(crate) fn backward_linked<T: Real>(self, grad: &mut [T], at: &[T]) -> Result<(), Error> {
        debug_assert!(self.is_linked());
        if self.is_linked() { self.backward(grad, at) } else { Ok(()) }
    }

    /// Applies the function in place. This call alone takes any slope, since it cannot fail.
    #[inline(always)]
    pub fn apply<T: Real>(self, x: &mut [T]) {
        match self {
            Self::Identity => {}
            Self::Relu => math::relu_in_place(x),
            Self::Tanh => math::tanh_in_place(x),
            Self::Sigmoid => math::sigmoid_in_place(x),
            Self::Elu => math::elu_in_place(x),
            Self::Silu => math::silu_in_place(x),
            Self::Gelu => math::gelu_in_place(x),
            Self::GeluTanh => math::gelu_tanh_in_place(x),
            Self::LeakyRelu(slope) => math::leaky_relu_with_any_slope(x, T::from_f32(slope)),
        }
    }

    /// Turns the gradient at the function's output into the gradient at its input.
    ///
    /// `at` is the function's input if it [`keeps_input`](Self::keeps_input), and else its output.
    #[inline(always)]
    pub fn backward<T: Real>(self, grad: &mut [T], at: &[T]) -> Result<(), Error> {
        match self {
            Self::Identity => check_len("y", at, grad.len()),
            Self::Relu => math::relu_backward_in_place(grad, at),
            Self::Tanh => math::tanh_backward_in_place(grad, at),
            Self::Sigmoid => math::sigmoid_backward_in_place(grad, at),
            Self::Elu => math::elu_backward_in_place(grad, at),
            Self::Silu => math::silu_backward_in_place(grad, at),
            Self::Gelu => math::gelu_backward_in_place(grad, at),
            Self::GeluTanh => math::gelu_tanh_backward_in_place(grad, at),
            Self::LeakyRelu(slope) => {
                math::leaky_relu_backward_in_place(grad, at, T::from_f32(slope))
            }
        }
    }
}

/// A layer's weights and bias, as in `nn.Linear`. The batch size follows from each call's lengths.
///
/// The backward methods take `delta`, the gradient at the layer's sums, before its activation.
///
/// ```
/// use policy_kernels::linalg::{Activation, Dense};
///
/// let layer = Dense::new(&[1.0_f32, 2.0, -3.0, -4.0], &[0.5, 0.5])?;
/// let mut out = [0.0; 2];
/// layer.forward(&mut out, &[1.0, 1.0], Activation::Relu)?;
/// assert_eq!(out, [3.5, 0.0]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Dense<'a, T> {
    weights: Matrix<'a, T>,
    bias: &'a [T],
}

impl<'a, T: Real> Dense<'a, T> {
    /// A layer with an output for each value of `bias`, and at least one input.
    #[inline]
    pub fn new(weights: &'a [T], bias: &'a [T]) -> Result<Self, Error> {
        check_at_least("bias", bias.len(), 1)?;
        check_at_least("weights", weights.len(), bias.len())?;
        Self::with_inputs(weights, bias, count_rows("weights", weights, bias.len())?)
    }

    #[inline]
    pub(crate) fn with_inputs(
        weights: &'a [T],
        bias: &'a [T],
        inputs: usize,
    ) -> Result<Self, Error> {
        Ok(Self { weights: Matrix::new("weights", weights, bias.len(), inputs)?, bias })
    }

    /// The layer as its last `count` inputs see it.
    #[inline]
    #[must_use]
    pub(crate) fn last_inputs(self, count: usize) -> Self {
        Self { weights: self.weights.last_columns(count), ..self }
    }

    /// The number of values in a row of input.
    #[must_use]
    pub fn inputs(&self) -> usize {
        self.weights.columns()
    }

    /// The number of values in a row of output.
    #[must_use]
    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// `out = activation(input·weightsᵀ + bias)`
    #[inline]
    pub fn forward(&self, out: &mut [T], input: &[T], activation: Activation) -> Result<(), Error> {
        activation.check()?;
        let relu = activation == Activation::Relu;
        let input = Matrix::with_columns("input", input, self.inputs())?;
        simd::multiply(
            out,
            Form::ABt,
            input,
            self.weights,
            Finish::Bias { bias: self.bias, relu },
        )?;
        if !relu && activation != Activation::Identity {
            activation.apply_linked(out);
        }
        Ok(())
    }

    inline_if_code_is_cheap! {
        /// The gradients of the weights and the bias, summed over the batch.
        pub fn parameter_gradient(
            &self,
            weights_grad: &mut [T],
            bias_grad: &mut [T],
            delta: &[T],
            input: &[T],
        ) -> Result<(), Error> {
            self.sum_over_batch::<false>(weights_grad, bias_grad, delta, input)
        }
    }

    /// Adds this batch's [`parameter_gradient`](Self::parameter_gradient) to what the slices hold.
    #[inline]
    pub fn add_parameter_gradient(
        &self,
        weights_grad: &mut [T],
        bias_grad: &mut [T],
        delta: &[T],
        input: &[T],
    ) -> Result<(), Error> {
        self.sum_over_batch::<true>(weights_grad, bias_grad, delta, input)
    }

    #[inline(always)]
    fn sum_over_batch<const ADD: bool>(
        &self,
        weights_grad: &mut [T],
        bias_grad: &mut [T],
        delta: &[T],
        input: &[T],
    ) -> Result<(), Error> {
        check_len("weights_grad", weights_grad, self.outputs() * self.inputs())?;
        check_len("bias_grad", bias_grad, self.outputs())?;
        let deltas = Matrix::with_columns("delta", delta, self.outputs())?;
        let (row, input) = (input, Matrix::new("input", input, deltas.rows(), self.inputs())?);
        if ADD && IS_MICROCONTROLLER && deltas.rows() == 1 {
            // For one row, as a trace takes, choosing and starting tiles would be two thirds of the cost.
            let rows = weights_grad.rows_mut(row.len()).zip(bias_grad);
            for ((weights, bias), &delta) in rolled(rows.zip(delta)) {
                rolled(weights.iter_mut().zip(row)).for_each(|(sum, &x)| *sum += delta * x);
                *bias += delta;
            }
            return Ok(());
        }
        let sums = (ColumnSums { values: delta, columns: self.outputs() },);
        if ADD {
            simd::add_product(weights_grad, deltas, input)?;
            simd::sweep([bias_grad], sums, formula!(|[total], sum| [total + sum]));
        } else {
            simd::multiply(weights_grad, Form::AtB, deltas, input, Finish::Plain)?;
            simd::map(bias_grad, sums, formula!(|sum| sum));
        }
        Ok(())
    }

    /// The gradient at the input: `out = delta·weights`.
    pub fn input_gradient(&self, out: &mut [T], delta: &[T]) -> Result<(), Error> {
        self.pull_back(out, delta, Finish::Plain)
    }

    inline_if_code_is_cheap! {
        /// The `delta` of the layer below, whose `activation` produced this layer's `input`.
        ///
        /// An activation that [`keeps_input`](Activation::keeps_input) is refused. For those, call
        /// [`input_gradient`](Self::input_gradient) and then [`Activation::backward`].
        pub fn delta_below(
            &self,
            out: &mut [T],
            delta: &[T],
            input: &[T],
            activation: Activation,
        ) -> Result<(), Error> {
            check_len("input", input, out.len())?;
            if activation == Activation::Relu {
                return self.pull_back(out, delta, Finish::Gate(input));
            }
            activation.check()?;
            require(
                !activation.keeps_input(),
                "activation",
                "its gradient needs its own input; call input_gradient, then Activation::backward",
            )?;
            self.input_gradient(out, delta)?;
            activation.backward_linked(out, input)
        }
    }

    inline_if_code_is_cheap! {
        fn pull_back(&self, out: &mut [T], delta: &[T], finish: Finish<'_, T>) -> Result<(), Error> {
            simd::multiply(
                out,
                Form::AB,
                Matrix::with_columns("delta", delta, self.outputs())?,
                self.weights,
                finish,
            )
        }
    }
}
