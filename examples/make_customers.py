"""Write a made-up customer table: python examples/make_customers.py customers.csv [ROWS]

It has four kinds of customer, and the blemishes of a real export: an ID, a constant, dollar signs,
gaps, typos and a rare category.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

CHANNELS = ["store", "web", "app", "phone"]
# Share, age, income, orders a year, basket, discount, days as a customer, chance of each channel.
KINDS = [
    (0.36, 41, 64_000, 22, 46, 27, 1500, [0.25, 0.6, 0.14, 0.01]),  # Bargain hunters
    (0.27, 25, 33_000, 9, 24, 12, 330, [0.05, 0.2, 0.75, 0.0]),  # Young newcomers
    (0.22, 66, 45_000, 4, 62, 6, 2300, [0.85, 0.1, 0.02, 0.03]),  # Occasional shoppers
    (0.15, 47, 125_000, 30, 170, 4, 1900, [0.4, 0.35, 0.24, 0.01]),  # Big spenders
]


def make_customers(n_rows: int, seed: int = 0) -> tuple[pl.DataFrame, np.ndarray]:
    """Return the table, and the kind that each row was drawn from."""
    rng = np.random.default_rng(seed)
    shares, *typical, channel_chances = map(np.array, zip(*KINDS, strict=True))
    kinds = rng.choice(len(KINDS), n_rows, p=shares)
    age, income, orders, basket, discount, days = (values[kinds] for values in typical)

    age = rng.normal(age, 5.5).clip(18, 92).astype(int)
    income = rng.lognormal(np.log(income), 0.22).round(-2)
    age[n_rows // 3] = 340
    income[n_rows // 2] *= 100
    income[rng.random(n_rows) < 0.015] = np.nan
    channels = (rng.random((n_rows, 1)) > channel_chances.cumsum(axis=1)[kinds, :-1]).sum(axis=1)
    table = pl.DataFrame(
        {
            "customer ID": [f"{number:07}" for number in range(1, n_rows + 1)],
            "age": age,
            "income": [None if np.isnan(amount) else f"${amount:,.0f}" for amount in income],
            "orders": 1 + rng.poisson(orders),
            "basket": [f"${amount:.2f}" for amount in rng.lognormal(np.log(basket), 0.3)],
            "discount": [f"{share:.0f}%" for share in rng.normal(discount, 4).clip(0)],
            "signup": np.datetime64("2026-06-30") - rng.gamma(12, days / 12).astype(int),
            "channel": np.array(CHANNELS)[channels],
            "country": "US",
        }
    )
    return table, kinds


if __name__ == "__main__":
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "customers.csv")
    path.parent.mkdir(parents=True, exist_ok=True)
    make_customers(int(sys.argv[2]) if len(sys.argv) > 2 else 2000)[0].write_csv(path)
    print(f"Wrote {path}")
