"""The clusters' colors, for the pictures and for the report, which never loads Matplotlib."""

# Petroff's ten colors (2021), chosen to stay apart under each kind of color blindness.
PALETTE = (
    "#3f90da",
    "#ffa90e",
    "#bd1f01",
    "#94a4a2",
    "#832db6",
    "#a96b59",
    "#e76300",
    "#b9ac70",
    "#717581",
    "#92dadd",
)
