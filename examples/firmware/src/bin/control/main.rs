//! Learns Pendulum beside its control loop, in an STM32F405's memory. A timer interrupt acts, and under
//! it SAC trains and saves checkpoints to flash.

#![no_std]
#![no_main]
#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod board;
mod machine;

use firmware::Random;
use machine::Machine;
use policy_kernels::formats::flash::{self, Store};
use policy_kernels::learn::{Actor, Bounds, Link, Sac, SacConfig, Shape, Trainer};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::replay::{self, CompactReplay};
use policy_kernels::{Error, normalizer};
use rand_core::SeedableRng;

const SHAPE: Shape =
    Shape::new(3, 1, Hidden::new(&[24, 20], Activation::Relu), 28).with_micro_batch(14);
const REPLAY: replay::Shape = SHAPE.replay(3_200);
const UPDATES: u64 = if cfg!(feature = "short") { 300 } else { 6_000 };

/// It must hold the steps that come during a save.
type Queues = Link<'static, f32, 64>;
type Training = Trainer<'static, f32, Sac<'static, f32>, CompactReplay<'static, f32>>;
type Failure = flash::Error<board::FlashError>;

const LENS: [usize; 3] = [
    Sac::<f32>::memory_len(&SHAPE),
    CompactReplay::<f32>::memory_len(REPLAY),
    Queues::memory_len(&SHAPE),
];

/// At start-up: make the learner, go on from the newest checkpoint if there is one, and split it.
fn start(
    link: &'static mut Queues,
    [learner, replay, queues]: [&'static mut [f32]; 3],
    store: &mut Store<board::Flash>,
    rng: &mut Random,
) -> Result<(Actor<'static, f32>, Training), Failure> {
    let config = SacConfig { gamma: 0.98, tau: 0.02, ..SacConfig::default() };
    let mut sac = Sac::new(learner, SHAPE, Bounds::new(&[-2.0], &[2.0])?, config, rng)?;
    sac.model_mut().normalizer_mut().config = normalizer::Config::default();
    store.restore(sac.model_mut())?;
    Ok(link.split(queues, sac, CompactReplay::new(replay, REPLAY)?)?)
}

/// In the interrupt: act, and record what came of it.
fn control(actor: &mut Actor<f32>, machine: &mut Machine, rng: &mut Random) -> Result<(), Error> {
    let mut torque = [0.0];
    actor.explore(&mut torque, &machine.observe(), rng)?;
    actor.record(machine.drive(torque[0])?.outcome())
}

/// Under the interrupt: learn, and now and then save.
fn learn(
    trainer: &mut Training,
    store: &mut Store<board::Flash>,
    rng: &mut Random,
) -> Result<(), Failure> {
    while let left @ 1.. = UPDATES.saturating_sub(trainer.learner().model().updates()) {
        trainer.learner_mut().config.optimizer.learning_rate = 5e-3 * left as f32 / UPDATES as f32;
        let has_updated = trainer.work(rng, usize::MAX)?.is_some();
        if has_updated && left % 500 == 1 {
            store.save(&trainer.learner().model().checkpoint())?;
        }
    }
    Ok(())
}

#[rtic::app(device = crate::board, peripherals = false)]
mod app {
    use super::*;

    #[shared]
    struct Shared {
        machine: Machine,
    }

    #[local]
    struct Local {
        actor: Actor<'static, f32>,
        trainer: Training,
        store: Store<board::Flash>,
        rng: Random,
        actor_rng: Random,
    }

    #[init(local = [
        link: Queues = Link::new(),
        learner: [f32; LENS[0]] = [0.0; LENS[0]],
        replay: [f32; LENS[1]] = [0.0; LENS[1]],
        queues: [f32; LENS[2]] = [0.0; LENS[2]],
    ])]
    fn init(cx: init::Context) -> (Shared, Local) {
        let init::LocalResources { link, learner, replay, queues, .. } = cx.local;
        let seed = option_env!("SEED").map_or(0, |seed| seed.parse().expect("SEED is a number"));
        let [mut rng, actor_rng, world] =
            [0, 1, 2].map(|stream| Random::seed_from_u64(3 * seed + stream));
        let mut store = or_exit(Store::new(board::Flash::new(), 0..board::Flash::BYTES));
        let (actor, trainer) =
            or_exit(start(link, [learner, replay, queues], &mut store, &mut rng));
        let machine = Machine::new(world, board::Timer::start(cx.core.SYST));
        (Shared { machine }, Local { actor, trainer, store, rng, actor_rng })
    }

    #[task(binds = SysTick, shared = [machine], local = [actor, actor_rng])]
    fn tick(mut cx: tick::Context) {
        let tick::LocalResources { actor, actor_rng, .. } = cx.local;
        or_exit(cx.shared.machine.lock(|machine| {
            machine.tick(|machine| match machine.is_scoring() {
                false => control(actor, machine, actor_rng),
                true => machine.score(actor),
            })
        }));
    }

    #[idle(shared = [machine], local = [trainer, store, rng])]
    fn idle(mut cx: idle::Context) -> ! {
        let idle::LocalResources { trainer, store, rng, .. } = cx.local;
        or_exit(learn(trainer, store, rng));

        // The score is that of the last checkpoint, as a restart would find it.
        trainer.pace.updates_per_step = 0;
        assert!(or_exit(store.restore(trainer.learner_mut().model_mut())), "nothing was saved");
        cx.shared.machine.lock(Machine::start_scoring);
        while !cx.shared.machine.lock(|machine| machine.is_scored()) {
            or_exit(trainer.work(rng, usize::MAX));
        }
        cx.shared.machine.lock(|machine| {
            semihosting::println!("updates {}", trainer.learner().model().updates());
            semihosting::println!("dropped {}", trainer.dropped());
            machine.print();
            firmware::print_memory();
            firmware::exit(Ok(()))
        })
    }
}

fn or_exit<R>(outcome: Result<R, impl core::fmt::Display>) -> R {
    outcome.unwrap_or_else(|error| panic!("{error}"))
}
