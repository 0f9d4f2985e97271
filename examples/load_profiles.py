"""Group electricity meters by how much they use, and by when they use it."""

import numpy as np
from matplotlib import pyplot

import kentron

HOURS = np.arange(24)


def peak(hour, width):
    gaps = (HOURS - hour + 12) % 24 - 12
    return np.exp(-((gaps / width) ** 2))


SHAPES = np.array(
    [
        0.3 + 0.5 * peak(7, 1.5) + peak(19, 2.5),  # Homes
        0.2 + peak(10, 3) + peak(15, 3),  # Offices
        0.3 + 1.4 * peak(2, 3),  # Cars that charge at night
    ]
)

rng = np.random.default_rng(0)
kinds = rng.choice(len(SHAPES), 900, p=[0.55, 0.3, 0.15])
kilowatts = SHAPES[kinds] * rng.lognormal(0, 0.8, (900, 1)) * rng.lognormal(0, 0.15, (900, 24))
meters = {f"{hour}:00": kilowatts[:, hour] for hour in HOURS}

# The 24 columns are recognized as one curve. By level, all the small users are one cluster.
by_level = kentron.segment(meters, 3)
by_shape = kentron.segment(meters, shape=True)
print(f"By level: {by_level}\nBy shape: {by_shape}")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(12, 4), layout="constrained")
kentron.plot.profiles(by_level, ax=left).set(title="By level", ylabel="kW")
kentron.plot.profiles(by_shape, ax=right).set_title("By shape")
figure.savefig("load_profiles.png")
print("Wrote load_profiles.png")
