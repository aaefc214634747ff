"""LARFSOM, K-means, nearest colour and RBF borders."""
