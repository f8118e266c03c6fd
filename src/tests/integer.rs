//! Integer policies against a plain reference in `i128`, which reads their words as the manual lays
//! them out. The words are random, and as extreme as a policy that opens may be.

use super::support::*;
use crate::policy::IntegerPolicy;
use crate::simd::testing::on_every_backend;

type Block = [i32; 8];

#[derive(Clone)]
struct Matrix {
    rows: usize,
    bits: i32,
    shift: i32,
    /// With the padding, as are the next two.
    weights: Vec<Vec<i32>>,
    multipliers: Vec<i32>,
    biases: Vec<i32>,
}

struct Layer {
    matrices: Vec<Matrix>,
    function: i32,
    setting: i32,
    gains: Vec<i32>,
}

struct Model {
    width: usize,
    /// `[low, high, centre, multiplier]`, with the padding.
    inputs: Vec<[i32; 4]>,
    layers: Vec<Layer>,
    /// `[multiplier, shift, offset, low, high]`
    outputs: Vec<[i32; 5]>,
    choices: usize,
}

/// Often an end of the range, and otherwise of any size within it.
fn draw(least: i32, most: i32, rng: &mut Random) -> i32 {
    match rng.random_range(0..4) {
        0 => least,
        1 => most,
        _ => (rng.random_range(least..=most) >> rng.random_range(0..12)).clamp(least, most),
    }
}

fn padded(len: usize) -> usize {
    len.next_multiple_of(8)
}

impl Matrix {
    fn random(rows: usize, inputs: usize, bits: i32, rng: &mut Random) -> Self {
        let shift = rng.random_range(0..=30) >> rng.random_range(0..2);
        let mut matrix =
            Self { rows, bits, shift, weights: vec![], multipliers: vec![], biases: vec![] };
        for row in 0..padded(rows) {
            let (mut room, most) = (65_535, if bits == 8 { 128 } else { 32_768 });
            let weight = |input| match bits {
                0 => 64 * i32::from(input == row),
                16 if row >= rows.next_multiple_of(4) => 0,
                _ => {
                    let weight = draw(-room.min(most), room.min(most - 1), rng);
                    room -= weight.abs();
                    weight
                }
            };
            let weights: Vec<_> = (0..padded(inputs)).map(weight).collect();
            let largest_sum = 512 * weights.iter().map(|weight| weight.abs()).sum::<i32>();
            let most = ((1 << 30) - 1) / largest_sum.max(1);
            let multiplier = draw(-most, most, rng);
            let left = (1 << 30) - 1 - largest_sum * multiplier.abs();
            matrix.biases.push(draw(-left, left, rng));
            matrix.multipliers.push(multiplier);
            matrix.weights.push(weights);
        }
        matrix
    }

    fn words(&self, function: i32, setting: i32, extra: usize) -> Vec<i32> {
        let (mut halves, w) = (Vec::new(), &self.weights);
        let band_rows = if self.bits == 8 { 8 } else { 4 };
        for band in (0..self.rows).step_by(band_rows).filter(|_| self.bits > 0) {
            for run in (0..w[0].len()).step_by(8) {
                for (row, input) in (0..32).map(|at| (band + at / 8, run + at % 8)) {
                    let is_packed = self.bits == 8;
                    halves.push(if is_packed {
                        w[row][input] + 128 + 256 * w[row + 4][input]
                    } else {
                        w[row][input]
                    });
                }
            }
        }
        let blocks = (halves.len() / 16) as i32;
        let mut words = vec![
            self.rows as i32,
            self.bits,
            self.shift,
            function,
            setting,
            blocks,
            extra as i32,
            0,
        ];
        for (multipliers, biases) in self.multipliers.chunks(8).zip(self.biases.chunks(8)) {
            words.extend([multipliers, biases].concat());
        }
        words.extend(halves.chunks(2).map(|pair| pair[0] & 0xffff | pair[1] << 16));
        words
    }

    fn apply(&self, x: &[i128]) -> Vec<i128> {
        let row = |row: usize| {
            let sum: i128 = self.weights[row].iter().zip(x).map(|(&w, x)| i128::from(w) * x).sum();
            ((sum >> 6) * i128::from(self.multipliers[row]) + i128::from(self.biases[row]))
                >> self.shift
        };
        (0..self.weights.len()).map(row).collect()
    }
}

impl Model {
    fn random(rng: &mut Random) -> Self {
        let first = rng.random_range(1..40);
        let input = |_| {
            let (centre, multiplier) = (draw(i32::MIN, i32::MAX, rng), draw(0, 1 << 20, rng));
            let reach = (32_767 << 16) / multiplier.max(1);
            let [low, high] = [-1, 1].map(|sign| centre.saturating_add(sign * draw(0, reach, rng)));
            [low, high, centre, multiplier]
        };
        let (inputs, mut layers, mut width) =
            ((0..padded(first)).map(input).collect(), vec![], first);
        for _ in 0..rng.random_range(1..4) {
            let (function, bits) = (rng.random_range(0..10), 8 * rng.random_range(0..3));
            let wide = if rng.random_range(0..20) == 0 { 700 } else { 30 };
            let size = if bits == 0 {
                width
            } else {
                rng.random_range(1..if function == 9 { 30 } else { wide })
            };
            let (matrices, setting) = match function {
                9 => (
                    [width, size]
                        .map(|inputs| Matrix::random(3 * padded(size), inputs, bits.max(8), rng))
                        .into(),
                    size as i32,
                ),
                _ => (vec![Matrix::random(size, width, bits, rng)], draw(0, 32_768, rng)),
            };
            let gains = if (4..8).contains(&function) { padded(size) } else { 0 };
            let gains = (0..gains).map(|_| draw(0, 32_768, rng)).collect();
            layers.push(Layer { matrices, function, setting, gains });
            width = size;
        }
        let choices = if rng.random_range(0..8) == 0 { width } else { 0 };
        let output = |_| {
            let [offset, a, b] = [(); 3].map(|()| draw(i32::MIN, i32::MAX, rng));
            // Most outputs are left as they are, so that they show every bit of the last layer.
            match rng.random_range(0..4) {
                0 => [draw(-65_535, 65_535, rng), draw(0, 30, rng), offset, a.min(b), a.max(b)],
                _ => [1, 0, 0, i32::MIN, i32::MAX],
            }
        };
        Self {
            width: first,
            inputs,
            layers,
            outputs: (0..width - choices).map(output).collect(),
            choices,
        }
    }

    fn words(&self) -> Vec<Block> {
        let mut words =
            vec![self.width as i32, self.outputs.len() as i32, self.choices as i32, 0, 0, 0, 0, 0];
        for channels in self.inputs.chunks(8) {
            words.extend((0..32).map(|at| channels[at % 8][at / 8]).chain([16; 8]));
        }
        words.extend(self.outputs.iter().flat_map(|output| [&output[..], &[16, 0, 0]].concat()));
        for Layer { matrices, function, setting, gains } in &self.layers {
            let extra = matrices.get(1).map_or(gains.clone(), |matrix| matrix.words(0, 0, 0));
            words.extend(
                matrices[0].words(*function, *setting, extra.len() / 8).into_iter().chain(extra),
            );
        }
        words.as_chunks().0.to_vec()
    }

    fn act(&self, observation: &[i32], mut state: &mut [i16]) -> Vec<i32> {
        let seen = observation.iter().chain([&0; 8]).zip(&self.inputs);
        let input = |(&x, &[low, high, centre, multiplier]): (&i32, &[i32; 4])| {
            round(
                (i128::from(x.clamp(low, high)) - i128::from(centre)) * i128::from(multiplier),
                16,
            )
        };
        let mut x: Vec<_> = seen.map(input).collect();
        for Layer { matrices, function, setting, gains } in &self.layers {
            let z = matrices[0].apply(&x);
            if let [_, recurrent] = &matrices[..] {
                let (own, size) = (state.split_off_mut(..*setting as usize).unwrap(), z.len() / 3);
                let h: Vec<i128> = own.iter().map(|&h| h.into()).chain([0; 8]).take(size).collect();
                let u = recurrent.apply(&h);
                let unit = |at: usize| {
                    let [reset, update] = [at, size + at].map(|at| activate(3, z[at] + u[at], 0));
                    let new =
                        activate(2, z[2 * size + at] + round(u[2 * size + at] * reset, 15), 0);
                    (new + round((h[at] - new) * update, 15)).clamp(-32_768, 32_767)
                };
                x = (0..size).map(unit).collect();
                own.iter_mut().zip(&x).for_each(|(own, &h)| *own = h as i16);
            } else {
                let factor = |row: usize| i128::from(*gains.get(row).unwrap_or(setting));
                x = (0..z.len())
                    .map(|row| activate(*function, z[row], factor(row)).clamp(-32_768, 32_767))
                    .collect();
            }
        }
        if let Some(best) = x[..self.choices].iter().max() {
            return vec![x.iter().position(|y| y == best).unwrap() as i32];
        }
        let output = |(record, y): (&[i32; 5], i128)| {
            let [multiplier, shift, offset, low, high] = record.map(i128::from);
            (((y * multiplier) >> shift) + offset).clamp(low, high) as i32
        };
        self.outputs.iter().zip(x).map(output).collect()
    }
}

fn round(x: i128, bits: u32) -> i128 {
    (x + (1 << (bits - 1))) >> bits
}

/// `factor` is a slope or a gain.
fn activate(function: i32, z: i128, factor: i128) -> i128 {
    let tail = |a: i128, end: i128, coefficients: &[i128]| {
        let t = a.min(end);
        let root = 32_768 - round(coefficients.iter().fold(0, |p, c| ((p * t) >> 15) + c) * t, 13);
        (t, round(round(root * root, 15).pow(2), 15))
    };
    let of_tanh = |a| tail(a, 45_056, &[9_721, -33_759, 33_893, 6_750, -31_916, 14_070, 8_136]);
    let dip =
        |(a, tail): (i128, i128), bits| round((z.max(0) - round(a * tail, bits)) * factor, 15);
    match function {
        0 => z,
        1 => z.max(0),
        2 => z.signum() * (32_768 - of_tanh(z.abs()).1),
        3 => (activate(2, z >> 1, 0) + 32_768) >> 1,
        4 => {
            let exponential =
                tail((-z).max(0) >> 1, 45_056, &[955, -4_524, 10_605, -16_340, 16_383]).1;
            round((z.max(0) + round(exponential - 32_768, 2)) * factor, 15)
        }
        5 => dip(of_tanh(z.abs() >> 1), 15),
        6 => dip(tail(z.abs(), 36_864, &[5_047, -7_732, -4_554, 8_188, 6_515]), 16),
        7 => dip(tail(z.abs(), 36_864, &[4_090, -5_963, -5_335, 8_269, 6_513]), 16),
        _ => z.max(round(z * factor, 15)),
    }
}

/// Acts between guard pages, from scratch that holds junk.
fn act(
    policy: &IntegerPolicy<'_>,
    observation: &[i32],
    state: &mut [i16],
    place: Place,
) -> Vec<i32> {
    let mut action = vec![0; policy.action_len()];
    let mut scratch = Guarded::new(&vec![i32::MIN + 77; policy.scratch_len()], place);
    policy
        .act_with_state(&mut action, &Guarded::new(observation, place), state, &mut scratch)
        .unwrap();
    action
}

#[test]
fn extreme_policies_give_the_bits_of_the_reference() {
    on_every_backend(|| {
        let mut rng = rng(0);
        for case in 0..400 {
            let (model, place) = (Model::random(&mut rng), PLACES[case % PLACES.len()]);
            let words = Guarded::new(&model.words(), place);
            let policy = IntegerPolicy::new(&words).expect("the model keeps to the limits");
            let mut state: Vec<_> =
                (0..policy.state_len()).map(|_| draw(-32_768, 32_767, &mut rng) as i16).collect();
            let mut expected_state = state.clone();
            for _ in 0..4 {
                let seen: Vec<_> = model.inputs[..model.width]
                    .iter()
                    .map(|input| input[2].saturating_add(draw(i32::MIN, i32::MAX, &mut rng)))
                    .collect();
                assert_eq!(
                    act(&policy, &seen, &mut state, place),
                    model.act(&seen, &mut expected_state),
                    "{case}"
                );
                assert_eq!(state, expected_state, "{case}");
            }
        }
    });
}

/// One input, through one row with these weights and scale.
fn single(function: i32, weights: [i32; 3], multiplier: i32, bias: i32) -> Model {
    let mut matrix = Matrix {
        rows: 1,
        bits: 16,
        shift: 0,
        weights: vec![vec![0; 8]; 8],
        multipliers: vec![multiplier; 8],
        biases: vec![bias; 8],
    };
    matrix.weights[0][..3].copy_from_slice(&weights);
    let gains = vec![8_192; if (4..8).contains(&function) { 8 } else { 0 }];
    let layers = vec![Layer { matrices: vec![matrix], function, setting: 0, gains }];
    let (inputs, outputs) =
        (vec![[-32_767, 32_767, 0, 1 << 16]; 8], vec![[1, 0, 0, i32::MIN, i32::MAX]]);
    Model { width: 1, inputs, layers, outputs, choices: 0 }
}

#[test]
fn a_policy_just_past_a_limit_is_refused() {
    let opens = |model: Model| IntegerPolicy::new(&model.words()).is_some();
    assert!(opens(single(0, [-32_768, 32_767, 0], 32, 16_383)));
    assert!(!opens(single(0, [-32_768, 32_767, 0], 32, -16_384)));
    assert!(!opens(single(0, [-32_768, 32_767, 1], 0, 0)));
    let faults: [fn(&mut Model); 8] = [
        |model| model.inputs[7][0] -= 1,
        |model| model.inputs[0][3] += 1,
        |model| model.outputs[0][0] = 65_536,
        |model| model.outputs[0][1] = 31,
        |model| model.outputs.push([0; 5]),
        |model| model.layers[0].gains[7] = 32_769,
        |model| model.layers[0].matrices[0].shift = 31,
        |model| model.layers[0].function = 10,
    ];
    for fault in faults {
        let mut model = single(4, [1, 0, 0], 1, 0);
        assert!(IntegerPolicy::new(&model.words()).is_some());
        fault(&mut model);
        assert!(!opens(model));
    }
}

/// The reference stands for the kernels here, since the first test holds them to it.
#[test]
fn every_smooth_activation_is_within_its_bound_on_every_input() {
    let silu = |x| x * sigmoid(x);
    let gelu_tanh = |x| 0.5 * x * (1.0 + gelu_angle(x).tanh());
    let exact: [fn(f64) -> f64; 6] = [f64::tanh, sigmoid, elu, silu, |x| x * phi(x), gelu_tanh];
    for (function, exact) in (2..).zip(exact) {
        let one = if function < 4 { 32_768.0 } else { 8_192.0 };
        let error = |z: i32| {
            (activate(function, z.into(), 32_768) as f64 / one - exact(f64::from(z) / 8_192.0))
                .abs()
        };
        let worst = (-131_072..131_072).map(error).fold(0.0, f64::max);
        assert!(worst <= 5e-4, "{function}: {worst}");
    }
}
