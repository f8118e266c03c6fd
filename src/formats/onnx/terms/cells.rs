//! Spots a GRU or an LSTM that is written out gate by gate, as `GRUCell` and `LSTMCell` are exported.

use std::collections::{BTreeMap, HashMap};
use std::prelude::rust_2024::*;
use std::vec;

use super::linear::expand;
use super::{Cell, Id, Scalar, Term, Terms};
use crate::formats::onnx::refusal::{Outcome, ensure};
use crate::linalg::Activation::{self, Sigmoid, Tanh};
use crate::nn::Layer;

/// The terms that make one output of a cell.
struct Unit {
    /// The gates' sums, in PyTorch's order. A GRU's last is split: the input's part, then the state's.
    sums: [Id; 4],
    /// The input that is a GRU's `h`, or an LSTM's `c`.
    before: Id,
    /// An LSTM's next `c`.
    memory: Option<Id>,
}

impl Terms {
    /// If `values` are the outputs of a cell, adds it to [`Self::cells`] and gives them as such.
    pub fn spot_cell(&mut self, values: &[Scalar]) -> Outcome<Option<Vec<Scalar>>> {
        let unit = |&value: &Scalar| {
            let id = value.term()?;
            self.lstm_unit(id).or_else(|| self.gru_unit(id))
        };
        let units: Vec<_> = values.iter().map_while(unit).collect();
        let size = units.len();
        if size == 0 || size < values.len() {
            return Ok(None);
        }
        let is_lstm = units[0].memory.is_some();
        ensure!(units.iter().all(|unit| unit.memory.is_some() == is_lstm), "it mixes GRU and LSTM");
        let sums: Vec<_> =
            (0..4).flat_map(|gate| units.iter().map(move |u| u.sums[gate])).collect();
        let (affine, sources) = expand(self, &sums)?;
        let before: Vec<_> = units.iter().map(|unit| unit.before).collect();
        let hidden = if is_lstm { self.hidden_beside(&before, &sources)? } else { before.clone() };
        let columns: HashMap<_, _> = hidden.iter().copied().zip(0..).collect();

        self.budget.store(sums.len().saturating_mul(size + 2 * Self::COST))?;
        let rows = if is_lstm { 4 * size } else { 3 * size };
        let (mut gates, mut weight_hh, mut bias_hh) =
            (Vec::new(), vec![0.0; rows * size], vec![0.0; rows]);
        for (sum, weights) in affine.weights.chunks(affine.inputs.max(1)).enumerate() {
            // A GRU's reset gate scales only what its new gate takes from the state.
            let (row, takes_input) = if sum < rows { (sum, true) } else { (sum - size, false) };
            let takes_state = is_lstm || sum / size != 2;
            let mut from_input = Vec::new();
            for (source, &weight) in sources.iter().zip(weights) {
                match columns.get(source) {
                    Some(column) if takes_state => weight_hh[row * size + column] = weight,
                    None if takes_input => {
                        from_input.push((Scalar::Term(*source), Scalar::Known(weight)))
                    }
                    _ => ensure!(weight == 0.0, "its gates are not those of PyTorch's GRU"),
                }
            }
            if takes_input {
                let product = self.dot(from_input.into_iter());
                let gate = self.affine(product, 1.0, affine.bias[sum]);
                gates.push(self.id(gate));
            } else {
                bias_hh[row] = affine.bias[sum];
            }
        }
        ensure!(gates.len() == rows, "its gates are constant");

        let cell = self.cells.len();
        let after: Vec<_> =
            (0..size).map(|index| self.scalar(Term::Hidden { cell, index })).collect();
        let memory =
            units.iter().filter_map(|unit| Some([unit.before, unit.memory?].map(Scalar::Term)));
        let state = hidden.iter().zip(&after).map(|(&old, &new)| [Scalar::Term(old), new]);
        let (place, state) = (self.place.clone(), state.chain(memory).collect());
        let layer = if is_lstm { Layer::Lstm { size } } else { Layer::Gru { size } };
        self.cells.push(Cell { place, layer, size, gates, weight_hh, bias_hh, state });
        Ok(Some(after))
    }

    /// `σ(o) · tanh(σ(f) · c + σ(i) · tanh(g))`.
    fn lstm_unit(&self, id: Id) -> Option<Unit> {
        let (output, squashed) = self.gated_by_sigmoid(id)?;
        let memory = self.argument(squashed, Tanh)?;
        self.summands(memory, 1.0)?.into_iter().find_map(|[kept, added]| {
            let ((forget, before), (input, new)) =
                (self.gated_by_sigmoid(kept)?, self.gated_by_sigmoid(added)?);
            self.input(before)?;
            let sums = [input, forget, self.argument(new, Tanh)?, output];
            Some(Unit { sums, before, memory: Some(memory) })
        })
    }

    /// `n + σ(z) · (h − n)` or `(1 − σ(z)) · n + σ(z) · h`, where `n = tanh(a + σ(r) · b)`.
    fn gru_unit(&self, id: Id) -> Option<Unit> {
        let (update, before, new) =
            self.summands(id, 1.0)?.into_iter().find_map(|[rest, kept]| {
                let (update, factor) = self.gated_by_sigmoid(kept)?;
                if let Some([[before, new], _]) = self.summands(factor, -1.0) {
                    return (new == rest).then_some((update, before, new));
                }
                self.factors(rest)?.into_iter().find_map(|[complement, new]| {
                    let (gate, -1.0, 1.0) = self.line_of(complement) else { return None };
                    (self.argument(gate, Sigmoid)? == update).then_some((update, factor, new))
                })
            })?;
        self.input(before)?;
        self.summands(self.argument(new, Tanh)?, 1.0)?.into_iter().find_map(
            |[from_input, scaled]| {
                let (reset, from_state) = self.gated_by_sigmoid(scaled)?;
                Some(Unit { sums: [reset, update, from_input, from_state], before, memory: None })
            },
        )
    }

    /// An LSTM's `h`: the one input that its gates read at just the positions that `c` has in another.
    fn hidden_beside(&self, memory: &[Id], sources: &[Id]) -> Outcome<Vec<Id>> {
        let mut read = BTreeMap::<_, HashMap<_, _>>::new();
        for &id in sources {
            if let Some((tensor, index)) = self.input(id) {
                read.entry(tensor).or_default().insert(index, id);
            }
        }
        let mut candidates: Vec<Vec<_>> = (read.values().filter(|read| read.len() == memory.len()))
            .filter_map(|read| {
                memory.iter().map(|&c| read.get(&self.input(c)?.1).copied()).collect()
            })
            .collect();
        ensure!(
            candidates.len() == 1,
            "it is not clear which input is this LSTM's h; export nn.LSTM in place of nn.LSTMCell"
        );
        Ok(candidates.remove(0))
    }

    /// `σ(x) · y` as `(x, y)`.
    fn gated_by_sigmoid(&self, id: Id) -> Option<(Id, Id)> {
        self.factors(id)?.into_iter().find_map(|[gate, y]| Some((self.argument(gate, Sigmoid)?, y)))
    }

    /// `a · b` in both orders.
    fn factors(&self, id: Id) -> Option<[[Id; 2]; 2]> {
        if let Term::Product(a, b) = self[id] { Some([[a, b], [b, a]]) } else { None }
    }

    /// `a + sign · b`, as written and then swapped.
    fn summands(&self, id: Id, sign: f64) -> Option<[[Id; 2]; 2]> {
        let Term::Sum { operands, weights, bias: 0.0 } = &self[id] else { return None };
        let &[a, b] = &**operands else { return None };
        (**weights == [1.0, sign]).then_some([[a, b], [b, a]])
    }

    fn argument(&self, id: Id, of: Activation) -> Option<Id> {
        let Term::Activated { x, activation } = self[id] else { return None };
        (activation == of).then_some(x)
    }
}
