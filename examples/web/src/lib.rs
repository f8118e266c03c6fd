//! SAC on Pendulum as a WebAssembly module, with no `std` and no allocator. `page/worker.js` drives it.

#![no_std]

use policy_kernels::Error;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{Bounds, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{AdamConfig, Hidden};
use policy_kernels::replay::{self, Action, Replay};
use rand_core::SeedableRng;
use rand_xoshiro::Xoshiro128PlusPlus as Random;

const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[64, 64], Activation::Relu), 100);
const REPLAY: replay::Shape = SHAPE.replay(10_000);
const LEARNER_LEN: usize = Sac::<f32>::memory_len(&SHAPE);
const MEMORY_LEN: usize = LEARNER_LEN + Replay::<f32>::memory_len(REPLAY);

#[link(wasm_import_module = "page")]
unsafe extern "C" {
    safe fn episode_ended(earned: f32);
    safe fn pendulum_moved(angle: f32, torque: f32);
}

struct Session {
    sac: Sac<'static, f32>,
    replay: Replay<'static, f32>,
    rng: Random,
    pendulum: Pendulum<f32>,
    earned: f32,
    /// The pendulum on the page has its own generator, so that watching does not change training.
    shown: (Pendulum<f32>, Random),
}

impl Session {
    fn new(memory: &'static mut [f32], seed: u64) -> Result<Self, Error> {
        let ((learner, replay), mut rng) =
            (memory.split_at_mut(LEARNER_LEN), Random::seed_from_u64(seed));
        let config = SacConfig { optimizer: AdamConfig::new(1e-3), ..SacConfig::default() };
        let sac = Sac::new(learner, SHAPE, Bounds::new(&[-2.0], &[2.0])?, config, &mut rng)?;
        let (mut pendulum, shown) =
            (Pendulum::default(), (Pendulum::default(), Random::seed_from_u64(!seed)));
        pendulum.reset(&mut rng);
        Ok(Self { sac, replay: Replay::new(replay, REPLAY)?, rng, pendulum, earned: 0.0, shown })
    }

    fn train(&mut self) -> Result<(), Error> {
        let (observation, mut torque) = (self.pendulum.observation(), [0.0]);
        self.sac.explore(&mut torque, &observation, &mut self.rng)?;
        let step = self.pendulum.step(torque[0])?;
        self.sac.store(&mut self.replay, step.after(&observation, Action::Continuous(&torque)))?;
        self.earned += step.reward;
        if step.is_last() {
            episode_ended(core::mem::take(&mut self.earned));
            self.pendulum.reset(&mut self.rng);
        }
        self.sac.update(&mut self.replay, &mut self.rng).map(drop)
    }

    fn show(&mut self) -> Result<(), Error> {
        let ((pendulum, rng), mut torque) = (&mut self.shown, [0.0]);
        self.sac.act(&mut torque, &pendulum.observation())?;
        if pendulum.step(torque[0])?.is_last() {
            pendulum.reset(rng);
        }
        pendulum_moved(pendulum.angle, torque[0]);
        Ok(())
    }
}

static mut MEMORY: [f32; MEMORY_LEN] = [0.0; MEMORY_LEN];
static mut SESSION: Option<Session> = None;

/// Runs `work` on the session, and returns whether there was one and it succeeded.
fn with_session(work: fn(&mut Session) -> Result<(), Error>) -> bool {
    // SAFETY: the module has one thread, and the page's two functions do not call back into it.
    let session = unsafe { (&raw mut SESSION).as_mut() };
    session.and_then(Option::as_mut).is_some_and(|session| work(session).is_ok())
}

/// Starts from fresh weights.
#[unsafe(no_mangle)]
extern "C" fn reset(seed: u32) -> bool {
    // SAFETY: as in `with_session`. The old session, which alone borrowed the memory, is replaced.
    unsafe {
        SESSION =
            (&raw mut MEMORY).as_mut().and_then(|memory| Session::new(memory, seed.into()).ok())
    };
    with_session(|_| Ok(()))
}

/// Acts, stores and updates once.
#[unsafe(no_mangle)]
extern "C" fn train() -> bool {
    with_session(Session::train)
}

/// Moves the pendulum on the page by one step of the present policy.
#[unsafe(no_mangle)]
extern "C" fn show() -> bool {
    with_session(Session::show)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    core::arch::wasm32::unreachable()
}
