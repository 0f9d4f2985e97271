"""The clusters' colors, for the pictures and for the report, which never loads Matplotlib."""

# Petroff's ten colors (2021), chosen to stay apart under each kind of color blindness. His grays
# come last here, since gray also stands for the whole table and for rows that are left out.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#94a4a2"),
)
