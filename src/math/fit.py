"""Prints the coefficients of the polynomials in this folder. Needs mpmath."""

import mpmath as mp

mp.mp.dps = 60


def minimax(target, weight, low, high, terms):
    """Minimises the largest weighted error, by Lawson's reweighted least squares."""
    count = 200
    nodes = [low + (high - low) * (1 + mp.cospi((i + 0.5) / count)) / 2 for i in range(count)]
    rows = [[weight(x) * x**power for power in range(terms)] for x in nodes]
    values = [weight(x) * target(x) for x in nodes]
    emphasis = [mp.mpf(1)] * count
    for _ in range(30):
        scaled = mp.matrix([[e * cell for cell in row] for e, row in zip(emphasis, rows)])
        transposed = mp.matrix(rows).T
        right = mp.matrix([e * value for e, value in zip(emphasis, values)])
        fit = mp.lu_solve(transposed * scaled, transposed * right)
        errors = [abs(mp.fdot(row, fit) - value) for row, value in zip(rows, values)]
        total = mp.fdot(emphasis, errors)
        emphasis = [e * error / total for e, error in zip(emphasis, errors)]
    return [float(c) for c in fit], float(max(errors))


# exp(r) = 1 + r + r²·p(r), weighted for the relative error of exp(r) − 1, which tanh needs.
reach = mp.log(2) / 2 * 1.001
for name, terms in [("f32", 5), ("f64", 10)]:
    fit = minimax(
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / min(abs(mp.expm1(r)) * 2, mp.exp(r)),
        -reach, reach, terms,
    )
    print("exp", name, *fit)

# The same over an eighth of that range, for the relative error of exp(r).
for name, terms in [("f32", 2), ("f64", 6)]:
    fit = minimax(
        lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r), -reach / 8, reach / 8, terms
    )
    print("eighths", name, *fit)

# 2·atanh(s) = 2s + s·z·p(z), where z = s².
reach = (3 - 2 * mp.sqrt(2)) ** 2 * 1.001
for name, terms in [("f32", 3), ("f64", 7)]:
    fit = minimax(
        lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z, lambda z: z / 2, 0, reach, terms
    )
    print("ln", name, *fit)


# Φ(−a) = exp(−a²/2)·(½ + u·p(u)), where u = a / (a + 4). Rounding a² already costs a relative error
# that grows as a², so the fit may lose as much.
def scaled_tail(u):
    a = 4 * u / (1 - u)
    return mp.ncdf(-a) * mp.exp(a * a / 2)


for name, terms, reach in [("f32", 8, mp.mpf(15)), ("f64", 19, mp.mpf(39))]:
    fit = minimax(
        lambda u: (scaled_tail(u) - 0.5) / u,
        lambda u: u / scaled_tail(u) / (1 + (4 * u / (1 - u)) ** 2),
        0, reach / (reach + 4), terms,
    )
    print("gelu", name, *fit)
