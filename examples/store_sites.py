"""Where to open stores in a made-up region, and what each further store is worth."""

import numpy as np

from kentron import choose_sites, plot

rng = np.random.default_rng(0)
towns = rng.uniform([46.5, 0], [48.5, 4.5], (14, 2))
homes = rng.choice(len(towns), 1500, p=rng.dirichlet(np.full(len(towns), 2)))
latitude, longitude = rng.normal(towns[homes], [0.08, 0.12]).T
spending = rng.lognormal(5, 0.7, len(homes))
vacant_lots = rng.uniform([46.5, 0], [48.5, 4.5], (40, 2))

print("stores  mean km, anywhere  mean km, on a vacant lot  95% within")
for k in range(1, 7):
    anywhere = choose_sites(latitude, longitude, k, weights=spending)
    on_lots = choose_sites(latitude, longitude, k, weights=spending, candidates=vacant_lots)
    print(f"{k:6}  {anywhere.mean_km:17.1f}  {on_lots.mean_km:24.1f}  {on_lots.p95_km:10.1f}")

names = [f"lot {lot}" for lot in on_lots.chosen]
on_lots.to_geojson("store_sites.geojson", names=names)
plot.sites(on_lots, names).figure.savefig("store_sites.png")
print("Wrote store_sites.png and store_sites.geojson")
