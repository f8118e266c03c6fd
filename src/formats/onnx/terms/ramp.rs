//! Scales, offsets and clips of one value. Any run of them comes to one of each.

use super::{Id, Scalar, Term, Terms};

/// `scale · source + offset`, clipped to `low..=high`. The scale is not zero.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub source: Id,
    pub scale: f64,
    pub offset: f64,
    pub low: f64,
    pub high: f64,
}

impl Ramp {
    pub fn is_clipped(&self) -> bool {
        self.low.is_finite() || self.high.is_finite()
    }

    /// The values of the source at which the clip sets in, the lower first.
    pub fn source_range(&self) -> [f64; 2] {
        ordered([self.low, self.high].map(|bound| (bound - self.offset) / self.scale))
    }
}

fn ordered([a, b]: [f64; 2]) -> [f64; 2] {
    [a.min(b), a.max(b)]
}

impl Terms {
    /// Any term, as a ramp.
    pub fn ramp_of(&self, id: Id) -> Ramp {
        let (source, scale, offset) = self.line_of(id);
        let Term::Clip { x, low, high } = self[source] else {
            return Ramp { source, scale, offset, low: f64::NEG_INFINITY, high: f64::INFINITY };
        };
        let (source, inner_scale, inner_offset) = self.line_of(x);
        let [low, high] = ordered([low, high].map(|bound| scale * bound + offset));
        Ramp {
            source,
            scale: scale * inner_scale,
            offset: scale * inner_offset + offset,
            low,
            high,
        }
    }

    /// A ramp's value before its clip.
    pub fn unclipped(&mut self, ramp: &Ramp) -> Scalar {
        self.affine(Scalar::Term(ramp.source), ramp.scale, ramp.offset)
    }

    /// `min(max(x, low), high)`.
    pub fn clip(&mut self, x: Scalar, low: f64, high: f64) -> Scalar {
        let clip = |x: f64| if x.is_nan() { x } else { x.max(low).min(high) };
        match x {
            _ if low.is_nan() || high.is_nan() => self.refuse(&[], "a bound is NaN"),
            Scalar::Known(x) => Scalar::Known(clip(x)),
            Scalar::Term(id) => {
                let ramp = self.ramp_of(id);
                // Exporters write the greatest `f32` for no bound.
                let [low, high] = [ramp.low, ramp.high].map(clip).map(|bound| {
                    if bound.abs() >= f32::MAX.into() { bound * f64::INFINITY } else { bound }
                });
                if low == high {
                    return Scalar::Known(low);
                }
                let unclipped = self.unclipped(&ramp);
                let x = self.id(unclipped);
                self.scalar(Term::Clip { x, low, high })
            }
        }
    }
}
