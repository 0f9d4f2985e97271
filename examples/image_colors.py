"""Repaint a photograph in a few colors. Each pixel is a row of red, green and blue."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_sample_image

from kentron import KMeans

photo = load_sample_image("flower.jpg")  # It comes with scikit-learn.
# Equal pixels are one row with a weight, which gives the same clusters for less work.
colors, color_of_pixel, counts = np.unique(
    photo.reshape(-1, 3) / 255, axis=0, return_inverse=True, return_counts=True
)

figure, axes = pyplot.subplots(2, 2, figsize=(9, 6.6), layout="constrained")
axes[0, 0].imshow(photo)
axes[0, 0].set_title(f"{len(colors):,} colors")
errors = {}
for ax, k in zip(axes.flat[1:], (32, 8, 3), strict=True):
    model = KMeans(k, random_state=0).fit(colors, sample_weight=counts)
    ax.imshow(model.cluster_centers_[model.labels_[color_of_pixel]].reshape(photo.shape))
    ax.set_title(f"{k} colors")
    errors[k] = 255 * np.sqrt(model.inertia_ / photo.size)
    print(f"{k:2} colors: a typical error of {errors[k]:.1f} in 255")
for ax in axes.flat:
    ax.set_axis_off()
figure.savefig("image_colors.png")
print("Wrote image_colors.png")
