//! Spots LayerNorm where it is written out: a mean, a variance, a root and a quotient.

use std::rc::Rc;

use super::{Id, Scalar, Term, Terms};

impl Terms {
    pub fn mean(&mut self, row: &[Scalar]) -> Scalar {
        let known = row.iter().map(|each| if let Scalar::Known(x) = each { Some(x) } else { None });
        if let Some(sum) = known.sum::<Option<f64>>() {
            return Scalar::Known(sum / row.len() as f64);
        }
        if let [only] = *row {
            return only;
        }
        let row = self.ids(row);
        if let Some(variance) = self.variance(&row) {
            return variance;
        }
        let id =
            self.means.get(&row).copied().unwrap_or_else(|| self.push(Term::Mean(row.clone())));
        self.means.insert(row, id);
        Scalar::Term(id)
    }

    /// The row that a mean was taken of.
    pub fn row_of(&self, mean: Id) -> Option<&Rc<[Id]>> {
        if let Term::Mean(row) = &self[mean] { Some(row) } else { None }
    }

    /// A difference as `(x, mean)`.
    fn centred(&self, id: Id) -> Option<(Id, Id)> {
        let Term::Sum { operands, weights, bias: 0.0 } = &self[id] else { return None };
        match (&**operands, &**weights) {
            (&[x, mean], [1.0, -1.0]) => self.row_of(mean).map(|_| (x, mean)),
            _ => None,
        }
    }

    /// The mean of `squares`, if they are those of a whole row's distances from its mean.
    fn variance(&mut self, squares: &[Id]) -> Option<Scalar> {
        let squared = |id| match self.polynomial_of(id) {
            (difference, [0.0, 0.0, 1.0, 0.0]) => self.centred(difference),
            _ => None,
        };
        let (_, mean) = squared(*squares.first()?)?;
        let expected = self.row_of(mean)?.iter().map(|&x| Some((x, mean)));
        let is_variance = squares.iter().copied().map(squared).eq(expected);
        is_variance.then(|| self.scalar(Term::Spread { mean, epsilon: 0.0, power: 1.0 }))
    }

    pub(super) fn power_of_spread(&mut self, base: Id, exponent: f64) -> Option<Scalar> {
        let (spread, scale, offset) = self.line_of(base);
        let Term::Spread { mean, epsilon, power } = self[spread] else { return None };
        (scale > 0.0 && (power == 1.0 || offset == 0.0)).then(|| {
            let (epsilon, power) = (epsilon + offset / scale, power * exponent);
            let spread = self.scalar(Term::Spread { mean, epsilon, power });
            self.affine(spread, scale.powf(exponent), 0.0)
        })
    }

    /// `value · factor`, if the factor is the inverse deviation of the value's row.
    pub(super) fn normed(&mut self, value: Id, factor: Id) -> Option<Scalar> {
        let (spread, gain, 0.0) = self.line_of(factor) else { return None };
        let Term::Spread { mean, epsilon, power: -0.5 } = self[spread] else { return None };
        let row = self.row_of(mean)?.clone();
        self.budget.note(0, row.len());
        let normed = |x| {
            let index = row.iter().position(|&each| each == x)?;
            Some(Term::Normed { mean, epsilon, index })
        };
        let (difference, scale, offset) = self.line_of(value);
        if let Some((x, _)) = self.centred(difference).filter(|&(_, its)| its == mean) {
            let normed = self.scalar(normed(x).filter(|_| offset == 0.0)?);
            return Some(self.affine(normed, scale * gain, 0.0));
        }
        // Keras scales the row and its mean apart, and subtracts afterwards.
        let key = (mean, epsilon.to_bits());
        let known = self.means_over_deviations.get(&key).copied();
        let id = known.unwrap_or_else(|| self.push(Term::MeanOverDeviation));
        self.means_over_deviations.insert(key, id);
        if (difference, offset) == (mean, 0.0) {
            return Some(self.affine(Scalar::Term(id), scale * gain, 0.0));
        }
        let normed = self.scalar(normed(value)?);
        let uncentred = self.add(normed, 1.0, Scalar::Term(id));
        Some(self.affine(uncentred, gain, 0.0))
    }
}
