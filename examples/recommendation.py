"""Recommend each cluster's favorite items, and compare that with plain popularity.

The users are made up, in groups of like taste. Real tastes are less tidy, so expect a smaller gain.
"""

import numpy as np
from scipy import sparse

from kentron import SphericalKMeans

N_USERS, N_ITEMS, N_TASTES, N_SHOWN = 3000, 1000, 12, 10

rng = np.random.default_rng(0)
appeal = rng.lognormal(0, 1, N_ITEMS) * np.where(rng.random((N_TASTES, N_ITEMS)) < 0.06, 20, 1)
chances = appeal / appeal.sum(axis=1, keepdims=True)
baskets = [
    rng.permutation(rng.choice(N_ITEMS, rng.integers(6, 40), replace=False, p=chances[taste]))
    for taste in rng.integers(N_TASTES, size=N_USERS)
]

# Hide one item of each user. A hit is a list that holds it.
hidden = np.array([basket[0] for basket in baskets])
users = np.repeat(np.arange(N_USERS), [len(basket) - 1 for basket in baskets])
items = np.concatenate([basket[1:] for basket in baskets])
bought = sparse.csr_array((np.ones(len(items)), (users, items)), shape=(N_USERS, N_ITEMS))


def hit_rate(labels):
    """Show each user the items that their cluster buys most, and that they lack."""
    buyers = np.zeros((labels.max() + 1, N_ITEMS))
    np.add.at(buyers, (labels[users], items), 1)
    scores = buyers[labels]
    scores[users, items] = -1
    shown = np.argpartition(-scores, N_SHOWN, axis=1)[:, :N_SHOWN]
    return (shown == hidden[:, None]).any(axis=1).mean()


# By cosine, a light and a heavy buyer of the same things are alike.
rates = {"popularity": hit_rate(np.zeros(N_USERS, int))}
for k in 3, 12, 48:
    rates[f"{k} clusters"] = hit_rate(SphericalKMeans(k, random_state=0).fit_predict(bought))

print(f"recommended by  hit rate in {N_SHOWN} items")
for name, rate in rates.items():
    print(f"{name:14}  {rate:8.1%}")
