//! The solvers over slices give the bits of those with a fixed capacity.

use policy_kernels::sinkhorn::{Imitation, Options, Sinkhorn, SliceSinkhorn, fixed};

const COST: [f32; 6] = [0.0, 0.7, 0.3, 0.9, 0.1, 0.5];

#[test]
fn in_floating_point() {
    let mut memory = vec![f32::NAN; SliceSinkhorn::<f32>::memory_len(4, 5)];
    assert!(SliceSinkhorn::new(&mut memory[1..], 4, 5).is_err());
    let mut sliced = SliceSinkhorn::new(&mut memory, 4, 5).unwrap();
    let mut owning = Sinkhorn::<f32, 4, 5>::new();
    assert_eq!(sliced.capacity(), owning.capacity());

    let (a, b, mut plans) = ([0.4, 0.6], [0.2, 0.3, 0.5], [[0.0; 6]; 2]);
    for warm_start in [false, true] {
        let options = Options { warm_start, ..Options::default() };
        sliced.solve(&COST, &a, &b, 0.02, &options).unwrap().plan(&mut plans[0]).unwrap();
        owning.solve(&COST, &a, &b, 0.02, &options).unwrap().plan(&mut plans[1]).unwrap();
        assert_eq!(plans[0], plans[1]);
    }
    let mut rewards = [[0.0; 2]; 2];
    sliced.imitation_rewards(&mut rewards[0], &COST, &Imitation::default()).unwrap();
    owning.imitation_rewards(&mut rewards[1], &COST, &Imitation::default()).unwrap();
    assert_eq!(rewards[0], rewards[1]);
    assert!(sliced.solve(&COST, &[1.0], &[1.0 / 6.0; 6], 0.02, &Options::default()).is_err());
}

#[test]
fn in_fixed_point() {
    let [words, potentials] = fixed::SliceSinkhorn::memory_lens(4, 5);
    let (mut words, mut potentials) = (vec![u32::MAX; words], vec![i64::MAX; potentials]);
    let mut sliced = fixed::SliceSinkhorn::new(&mut words, &mut potentials, 4, 5).unwrap();
    let mut owning = fixed::Sinkhorn::<4, 5>::new();
    assert_eq!(sliced.capacity(), owning.capacity());

    let cost = COST.map(|cost| (cost * 65_536.0) as i32);
    let (a, b, mut plans) = ([16_384, 49_152], [16_384, 16_384, 32_768], [[0; 6]; 2]);
    let options = fixed::Options::default();
    sliced.solve(&cost, &a, &b, 1_000, &options).unwrap().plan(&mut plans[0]).unwrap();
    owning.solve(&cost, &a, &b, 1_000, &options).unwrap().plan(&mut plans[1]).unwrap();
    assert_eq!(plans[0], plans[1]);
}
