//! SLEEF's 1-ULP `f64` functions, at the widest vector that the CPU has.

use std::arch::asm;

use crate::data::Inputs;
use crate::harness::Rival;

// Stable Rust cannot pass vectors to C, so these are only named here, and called from assembly.
#[link(name = "sleef")]
unsafe extern "C" {
    fn Sleef_expd4_u10avx2();
    fn Sleef_logd4_u10avx2();
    fn Sleef_tanhd4_u10avx2();
    fn Sleef_expd8_u10avx512f();
    fn Sleef_logd8_u10avx512f();
    fn Sleef_tanhd8_u10avx512f();
}

type Function = unsafe extern "C" fn();

/// Defines a loop that passes `$width` values at a time to a function, in `$register`.
macro_rules! mapper {
    ($name:ident, $width:literal, $register:literal) => {
        fn $name(function: Function, out: &mut [f64], x: &[f64]) {
            // SAFETY: the caller has detected the CPU feature, and both arrays fill the register.
            let call = |out: &mut [f64; $width], x: &[f64; $width]| unsafe {
                asm!(
                    concat!("vmovupd ", $register, ", [{x}]"),
                    "call {function}",
                    concat!("vmovupd [r12], ", $register),
                    x = in(reg) x, function = in(reg) function, in("r12") out, clobber_abi("C"),
                )
            };
            let ((whole_out, out), (whole, rest)) = (out.as_chunks_mut(), x.as_chunks());
            whole_out.iter_mut().zip(whole).for_each(|(out, x)| call(out, x));
            if !rest.is_empty() {
                let (mut padded, mut result) = ([1.0; $width], [0.0; $width]);
                padded[..rest.len()].copy_from_slice(rest);
                call(&mut result, &padded);
                out.copy_from_slice(&result[..rest.len()]);
            }
            // SAFETY: no vector register is live.
            unsafe { asm!("vzeroupper", clobber_abi("C")) }
        }
    };
}
mapper!(map_4, 4, "ymm0");
mapper!(map_8, 8, "zmm0");

pub fn of<'a>(kernel: &str, inputs: &'a Inputs<f64>) -> Option<Rival<'a>> {
    let (narrow, wide, x): (Function, Function, _) = match kernel {
        "exp" => (Sleef_expd4_u10avx2, Sleef_expd8_u10avx512f, &inputs.signed[0]),
        "tanh" => (Sleef_tanhd4_u10avx2, Sleef_tanhd8_u10avx512f, &inputs.signed[0]),
        "ln" => (Sleef_logd4_u10avx2, Sleef_logd8_u10avx512f, &inputs.positive),
        _ => return None,
    };
    let mut out = inputs.output();
    Some(match is_x86_feature_detected!("avx512f") {
        true => Rival::peer("SLEEF", move || map_8(wide, &mut out, x)),
        false => Rival::peer("SLEEF", move || map_4(narrow, &mut out, x)),
    })
}
