//! Products, powers and logarithms in 32-bit integers. `Qn` means `n` fraction bits.

/// 1 in Q31, the format of masses and shares.
pub(super) const WHOLE: u32 = 1 << 31;
/// The fraction bits of a power of two, as [`exp2_negative`] takes it and [`log2`] gives it.
pub(super) const POWER_BITS: u32 = 26;
/// ln 2 in Q62.
pub(super) const LN_2: u64 = 0x2c5c_85fd_f473_de6b;

/// The product of two Q31 numbers of at most 1, too small by at most 6 in its last place.
///
/// A Cortex-M0 has no 64-bit product, so this takes three narrow ones, on every target.
#[inline(always)]
pub(super) fn times(a: u32, b: u32) -> u32 {
    let (a_high, a_low, b_high, b_low) = (a >> 16, a & 0xffff, b >> 16, b & 0xffff);
    2 * (a_high * b_high) + ((a_high * b_low + b_high * a_low) >> 15)
}

/// What [`times`] drops from more terms than this would be a large part of the default tolerance.
/// Such sums are made exactly, though that is slower on a small core.
pub(super) const MOST_ROUGH_TERMS: usize = 1_024;

/// The product of two Q31 numbers of at most 1, plus a `carry` in Q62. The carry keeps what Q31
/// cannot hold, so a sum of such products is short by less than 1 in its last place.
#[inline(always)]
pub(super) fn times_carrying(a: u32, b: u32, carry: &mut u32) -> u32 {
    let exact = u64::from(a) * u64::from(b) + u64::from(*carry);
    *carry = exact as u32 % WHOLE;
    (exact >> 31) as u32
}

/// The product of two Q31 numbers of at most 1, rounded to the nearest.
#[inline(always)]
pub(super) fn times_rounded(a: u32, b: u32) -> u32 {
    times_carrying(a, b, &mut (WHOLE / 2))
}

/// Divides many numbers by one, since a 64-bit division takes hundreds of instructions on a small core.
#[derive(Clone, Copy)]
pub(super) struct Divisor {
    /// These two shifts bring the divisor to between 2³⁰ and 2³¹. One of them is 0.
    left: u32,
    right: u32,
    reciprocal: u32,
}

impl Divisor {
    pub(super) fn new(divisor: u64) -> Self {
        let bits = u64::BITS - divisor.max(1).leading_zeros();
        let (left, right) = (31_u32.saturating_sub(bits), bits.saturating_sub(31));
        // A divisor of 0 gives shares of 0.
        let reciprocal = (1_u64 << 61).checked_div(divisor << left >> right).unwrap_or(0) as u32;
        Self { left, right, reciprocal }
    }

    /// `part / divisor` in Q31, for a part that is at most the divisor. It is never above 1.
    #[inline(always)]
    pub(super) fn share(self, part: u64) -> u32 {
        2 * times(((part >> (self.right & 63)) as u32) << (self.left & 31), self.reciprocal)
    }
}

/// `2^−power` in Q31, for a power below 32.
#[inline(always)]
pub(super) fn exp2_negative(power: u32) -> u32 {
    let (below, above, between) = look_up(&HALVING, power << (32 - POWER_BITS));
    (below - ((((below - above) >> 7) * between) >> 9)) >> ((power >> POWER_BITS) & 31)
}

/// `log₂ x`, taking 0 as 1.
#[inline]
pub(super) fn log2(x: u32) -> i32 {
    let zeros = x.max(1).leading_zeros();
    let (below, above, between) = look_up(&LOGARITHMS, x << zeros << 1);
    (((31 - zeros) << POWER_BITS) + below + ((((above - below) >> 3) * between) >> 13)) as i32
}

/// The entries on either side of a Q32 position, and the way from one to the other in Q16.
#[inline(always)]
fn look_up(table: &[u32; 257], position: u32) -> (u32, u32, u32) {
    let index = (position >> 24) as usize;
    (table[index], table[index + 1], (position >> 8) & 0xffff)
}

/// `2^(−i/256)` in Q31, from its Taylor series.
static HALVING: [u32; 257] = {
    let (mut table, mut i) = ([0; 257], 0);
    while i < table.len() {
        let (x, one) = (LN_2 as u128 * i as u128 / 256, 1_u128 << 62);
        let (mut sum, mut order) = (one, 20);
        while order > 0 {
            (sum, order) = (one - ((x * sum) >> 62) / order, order - 1);
        }
        table[i] = ((sum + (1 << 30)) >> 31) as u32;
        i += 1;
    }
    table
};

/// `log₂(1 + i/256)`, a bit at a time: squaring a number doubles its logarithm.
static LOGARITHMS: [u32; 257] = {
    let (mut table, mut i) = ([1 << POWER_BITS; 257], 0);
    while i < 256 {
        let (mut x, mut log, mut bits) = ((256 + i as u128) << 54, 0, 0);
        while bits < POWER_BITS {
            x = (x * x) >> 62;
            let carry = (x >> 63) as u32;
            (x, log, bits) = (x >> carry, 2 * log + carry, bits + 1);
        }
        table[i] = log;
        i += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    fn spread() -> impl Iterator<Item = u32> {
        (0..200_000_u32).map(|i| i.wrapping_mul(2_654_435_761) >> 1 >> (i % 31)).chain([WHOLE - 1])
    }

    #[test]
    fn powers_and_logarithms_are_within_their_tables_error() {
        // Interpolation is off by up to 0.92e-6 and 2.75e-6, and truncation adds up to 0.17e-6 and 0.24e-6.
        let unit = f64::from(1 << POWER_BITS);
        for x in spread() {
            let power = (-f64::from(x) / unit).exp2() * f64::from(WHOLE);
            assert!((f64::from(exp2_negative(x)) - power).abs() <= 1.1e-6 * power + 1.0, "{x}");
            assert!((f64::from(log2(x)) / unit - f64::from(x.max(1)).log2()).abs() < 3e-6, "{x}");
        }
    }

    #[test]
    fn products_and_shares_round_down_a_little() {
        for (a, b) in spread().zip(spread().skip(5)).chain([(WHOLE, WHOLE), (WHOLE, WHOLE - 1)]) {
            let exact = (u64::from(a) * u64::from(b)) >> 31;
            assert!((0..=6).contains(&(exact - u64::from(times(a, b)))));
            let (part, whole) =
                (u64::from(a.min(b)) << (a % 32), u64::from(a.max(b).max(1)) << (a % 32));
            let share = Divisor::new(whole).share(part);
            assert!(
                share <= WHOLE
                    && (f64::from(share) - part as f64 / whole as f64 * f64::from(WHOLE)).abs()
                        < 20.0
            );
        }
    }
}
