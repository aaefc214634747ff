"""The LARFSOM and K-means widgets."""
